import json
import subprocess

import pytest
import rclpy
from rig import BIN, ROOT, video_frames


@pytest.fixture(scope="session")
def ros():
    rclpy.init()
    yield
    rclpy.shutdown()


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real data in ../shared is not here")
    return folder


@pytest.fixture(scope="session")
def poses():
    """Frames of the demo's clip, by what the head looks at."""
    frames = video_frames(ROOT / "demo/clip.mp4", (640, 480), 181)
    return {"away": frames[15], "robot": frames[90], "blue_ball": frames[180]}


@pytest.fixture(scope="session")
def cli():
    """Runs prap-gaze and checks its status. `lines` holds the JSON that it printed."""

    def run(*arguments, status=0):
        command = [BIN / "prap-gaze", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=900)
        assert result.returncode == status, result.stderr
        result.lines = [json.loads(x) for x in result.stdout.splitlines() if x.startswith("{")]
        return result

    return run
