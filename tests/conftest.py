import json
import subprocess

import pytest
import rclpy
from PIL import Image as Picture
from rig import BIN, PATIENT, ROOT, Rig, camera_info, video_frames
from scenes import cut_out


@pytest.fixture(scope="session")
def ros():
    rclpy.init()
    yield
    rclpy.shutdown()
    Rig.reap()


@pytest.fixture
def rig(ros):
    """A node with a calibrated VGA camera, as in the demo's clip."""
    with Rig(PATIENT) as rig:
        rig.info = camera_info((640, 480), 65)
        yield rig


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


@pytest.fixture(scope="session", params=["rendered", "real"])
def heads(request, poses):
    """Eight heads that look into the lens: the demo's in several tints, or real people's."""
    if request.param == "rendered":
        tints = [
            (r, 0, 0, 0, 0, 1, 0, 0, 0, 0, b, 0) for r in (1, 0.85) for b in (1, 0.7, 0.8, 0.9)
        ]
        return [
            cut_out(poses["robot"].convert("RGB", tint), (250, 115, 390, 315)) for tint in tints
        ]
    folder = request.getfixturevalue("shared") / "data/london/images"
    files = [folder / f"0{n}_neutral_front.jpg" for n in (24, 25, 26, 27, 30, 31, 32, 33)]
    return [cut_out(Picture.open(file), (130, 60, 410, 460)) for file in files]
