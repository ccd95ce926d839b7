"""The trainer on its material."""

import re
import shutil
import subprocess

import pytest
from rig import BIN, PATIENT, Rig, image_message


@pytest.fixture
def material(shared, tmp_path):
    images = tmp_path / "material/congress-portraits/images"
    images.mkdir(parents=True)
    (tmp_path / "material/ict-facekit").symlink_to(shared / "training/ict-facekit")
    for portrait in sorted((shared / "training/congress-portraits/images").iterdir())[:6]:
        shutil.copy(portrait, images)
    return tmp_path / "material"


def test_training_learns_and_a_killed_run_ends_with_the_same_weights(
    cli, ros, material, poses, tmp_path
):
    recipe = ["train", material, "--device", "cpu", "--renders", "16", "--batch", "8"]
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    cli(*recipe, "--steps", 400, "--output", whole)
    errors = [float(row.split(",")[1]) for row in (whole / "curve.csv").read_text().split()[1:]]
    assert errors[-1] < min(0.7 * errors[0], 10)

    command = [BIN / "prap-gaze", *recipe, "--steps", "400", "--output", cut]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if line.startswith("step 250"))
        run.kill()
    assert "started with" in cli(*recipe, "--steps", 500, "--output", cut, status=1).stderr
    assert "from step 250" in cli(*recipe, "--steps", 400, "--output", cut).stderr
    weights = cut / "weights.safetensors"
    assert weights.read_bytes() == (whole / "weights.safetensors").read_bytes()

    with Rig(PATIENT, f"model:={weights}") as rig:
        assert rig.show(image_message(poses["robot"])).faces and str(weights) in rig.log()

    more = tmp_path / "more"
    cli(*recipe, "--steps", 5, "--start-from", weights, "--steadiness", 1, "--output", more)
    assert float((more / "curve.csv").read_text().split(",")[-1]) < errors[0]
    assert "colours" in cli(*recipe, "--design", "colours=2", "--output", tmp_path, status=1).stderr


def test_photos_teach_beside_the_renders_and_a_second_start_takes_them_up(
    cli, shared, material, tmp_path
):
    photos, labels = tmp_path / "photos", tmp_path / "eyes.csv"
    photos.mkdir()
    for path in sorted((shared / "training/fairface/train").iterdir())[:420]:
        (photos / path.name).symlink_to(path)
    (photos / "broken.jpg").write_text("no picture")
    labels.write_text("file,eyes\n1.jpg,open\n2.jpg,lowered closed\n")
    recipe = ["train", material, "--device", "cpu", "--renders", 16, "--batch", 8, "--steps", 4]
    recipe += ["--start-from", "packaged", "--eye-labels", labels, "--steadiness", 1]
    run = tmp_path / "run"

    log = cli(*recipe, "--photos", photos, "--output", run).stderr
    assert "broken.jpg" in log and int(re.findall(r"(\d+) look clearly into the lens", log)[0]) > 25
    assert float((run / "curve.csv").read_text().split(",")[-1]) < 12
    weights = (run / "weights.safetensors").read_bytes()
    (run / "checkpoint.safetensors").unlink()
    assert "measured" in log
    assert "measured" not in cli(*recipe, "--photos", photos, "--output", run).stderr
    assert (run / "weights.safetensors").read_bytes() == weights

    cli("pack", photos, "--output", pack := tmp_path / "pack")
    assert "measured" not in cli(*recipe, "--photos", pack, "--output", tmp_path / "packed").stderr
    assert (tmp_path / "packed/weights.safetensors").read_bytes() == weights

    # Another teacher gives other labels, and its student can take up the same renders.
    (student := tmp_path / "student").mkdir()
    for renders in run.glob("renders-*"):
        (student / renders.name).symlink_to(renders)
    taught = ["--photos", pack, "--teacher", run / "weights.safetensors", "--output", student]
    assert "rendered" not in cli(*recipe, *taught).stderr
    assert (student / "weights.safetensors").read_bytes() != weights

    few = ["--photos", material / "congress-portraits/images", "--output", tmp_path / "few"]
    assert "needs 200" in cli(*recipe, *few, status=1).stderr
    labels.write_text("file,eyes\n1.jpg,shut\n")
    assert "shut" in cli(*recipe, *few, status=1).stderr


def test_a_pack_gives_the_weights_of_its_material(cli, material, tmp_path):
    recipe = ["--device", "cpu", "--renders", "16", "--batch", "8", "--steps", "3", "--output"]
    cli("pack", material, "--output", tmp_path / "pack")
    cli("train", material, *recipe, tmp_path / "a")
    subprocess.run(
        [BIN / "prap-gaze-net", "train", tmp_path / "pack", *recipe, tmp_path / "b"], check=True
    )
    assert len({(tmp_path / run / "weights.safetensors").read_bytes() for run in "ab"}) == 1
