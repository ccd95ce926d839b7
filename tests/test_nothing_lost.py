"""No command destroys what it reads, hides a failed write, or drops a face without a word."""

import shutil
import stat
import subprocess

import pytest
from rig import BIN, ROOT

CLIP = ROOT / "demo/clip.mp4"
CAMERA = """image_width: 640
image_height: 480
camera_matrix: {data: [502.3, 0, 319.5, 0, 502.3, 239.5, 0, 0, 1]}
"""
LABELS = """file,split,person,pitch_deg,yaw_deg
a.png,test,"Lovelace, Ada",0,0
a.png,test,bo,0,0
b.png,train,cy,0,0
"""


@pytest.fixture
def folder(poses, tmp_path, monkeypatch):
    """The working directory: a data set, with a calibration, parameters and weights."""
    for name in ("a.png", "b.png"):
        poses["robot"].save(tmp_path / name)
    (tmp_path / "labels.csv").write_text(LABELS)
    (tmp_path / "lens.yaml").write_text(CAMERA)
    (tmp_path / "config.yaml").write_text("/**: {ros__parameters: {distance.max: 3.0}}")
    shutil.copy(ROOT / "weights/compact.safetensors", tmp_path / "weights.safetensors")
    monkeypatch.chdir(tmp_path)
    return tmp_path


READ = "--camera lens.yaml --config config.yaml --set model=weights.safetensors"


@pytest.mark.parametrize(
    "command",
    [
        f"evaluate . {READ} --output a.png",
        f"evaluate . {READ} --split test --output b.png",
        f"evaluate . {READ} --output lens.yaml",
        f"evaluate . {READ} --predictions config.yaml",
        f"evaluate . {READ} --predictions weights.safetensors",
        "analyze --render a.png b.png",
        "evaluate . --output results --predictions results",
        f"calibrate lens {READ} --look a.png lens --set calibration_dir=. --overwrite",
        "train . --start-from weights.safetensors --output . --steps 1",
    ],
)
def test_no_command_overwrites_what_it_reads(cli, folder, command):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    cli(*command.split(), status=2)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


@pytest.mark.parametrize("option", ["--start-from", "--backbone"])
def test_the_trainer_without_opencv_overwrites_no_weights_that_it_reads(folder, option):
    command = [BIN / "prap-gaze-net", "train", ".", option, "weights.safetensors", "--output", "."]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2 and "would be overwritten" in result.stderr


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("evaluate . --plots .", "error_by_head.svg"),
        ("evaluate . --output faces.jsonl", "faces.jsonl"),
        (f"analyze {CLIP} --render drawn.mp4", "drawn.mp4"),
    ],
    ids=["plots", "faces", "render"],
)
def test_a_full_disk_is_a_failure_that_names_the_file(cli, folder, command, name):
    (folder / name).symlink_to("/dev/full")
    said = cli(*command.split(), status=1).stderr
    assert name in said and "No space left" in said


def test_evaluate_writes_its_files_when_nobody_reads_the_table(folder):
    command = [BIN / "prap-gaze", "evaluate", ".", "--output", "faces.jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert len((folder / "faces.jsonl").read_text().splitlines()) == 3


def test_a_tilde_in_calibration_dir_is_the_home_folder(cli, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder / "home"))
    look = ["--during", CLIP, 2.5, 3.5, "lens", "--fov", 65]
    cli("calibrate", "me", *look, "--set", "calibration_dir=~/cals")
    assert (folder / "home/cals/me.yaml").exists() and not (folder / "~").exists()


def test_collected_faces_are_for_their_owner_alone(cli, folder):
    cli("collect", "ours", "--person", "ann", "--look", "a.png", "lens")
    made = [folder / "ours", *(folder / "ours").rglob("*")]
    assert len(made) == 4 and not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in made)


def test_a_name_with_a_comma_can_be_selected(cli, folder):
    options = ["--people", "Lovelace, Ada", "--people", "bo,cy", "--json"]
    for given, people in [(options, 3), ([*options[:2], "--json"], 1)]:
        [figures] = cli("evaluate", folder, *given).lines
        assert figures["rays"] == people


def test_a_guessed_distance_removes_no_face_and_a_limit_is_explained(cli, poses, folder):
    poses["robot"].crop((240, 115, 400, 315)).save("portrait.png")
    [line] = cli("analyze", "portrait.png", "--set", "distance.min=0.4").lines
    assert len(line["faces"]) == 1
    for setting in ("distance.min=0.9", "distance.max=0.5"):
        result = cli("analyze", "a.png", "--fov", 65, "--set", setting)
        assert result.lines[0]["faces"] == []
        assert "a.png: a face" in result.stderr and setting.split("=")[0] in result.stderr
