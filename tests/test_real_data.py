"""The packaged weights and the face models on real pictures."""

import math

import numpy as np
import pytest
from datasets import evaluate, far_columbia
from PIL import Image as Picture


# A little worse than the figures of docs/model.md, for other processors' rounding.
@pytest.mark.parametrize(
    ("name", "error", "rays", "pitch_slope", "called_closed"),
    [
        ("columbia", 5.2, 0.995, 0.85, 0.005),
        ("far", 6.4, 0.995, 0.85, 0.005),
        ("london", 3.95, 0.99, None, 0.01),
        ("pointing04", 8.75, 0.96, 0.9, 0.035),
    ],
)
def test_the_weights_get_no_worse(shared, tmp_path, name, error, rays, pitch_slope, called_closed):
    data = shared / "data"
    folder = far_columbia(data, "test", 2.2, tmp_path) if name == "far" else data / name
    result = evaluate(folder, "test", tmp_path)
    figures = result.figures
    assert figures["mean_error_deg"] <= error
    assert figures["rays"] >= rays * figures["labels"]
    assert figures["closed_false_alarms"] <= called_closed
    if pitch_slope:
        assert pitch_slope < figures["pitch_slope"] < 1.1 and 0.9 < figures["yaw_slope"] < 1.1
    if name in ("columbia", "far"):
        assert 0.85 < figures["inside_90_percent_region"] < 0.95
        quarters = np.array_split(result.errors()[np.argsort(result["sigma_deg"])], 4)
        assert quarters[3].mean() > quarters[0].mean() + 1


def test_closed_eyes_are_flagged(shared, tmp_path):
    assert evaluate(shared / "data/closed-eyes", "test", tmp_path).figures["closed_recall"] > 0.81


def test_several_people_and_nobody(cli, shared):
    clips = shared / "data/clips"
    [line] = cli("analyze", clips / "four_people.jpg").lines
    # The fourth is in full profile, for which there are no landmarks.
    assert len({face["id"] for face in line["faces"] if face["direction"]}) >= 3
    lines = cli("analyze", clips / "face_then_nobody.mov").lines
    assert len({face["id"] for line in lines for face in line["faces"]}) == 1
    assert lines[0]["faces"] and not lines[-1]["faces"]


def test_real_calibration_files(cli, shared, poses, tmp_path):
    for name, size in [
        ("equidistant_alphasense.yaml", (720, 540)),
        ("opencv_left_intrinsics.yml", (640, 480)),
        ("plumb_bob_raspicam_v2.yaml", (640, 360)),
        ("plumb_bob_usb_cam.yaml", (640, 480)),
        ("rational_polynomial_tier4.yaml", (720, 465)),
    ]:
        poses["robot"].crop((0, 0, *size)).save(tmp_path / "face.png")
        camera = shared / "data/calibrations" / name
        [face] = cli("analyze", tmp_path / "face.png", "--camera", camera).lines[0]["faces"]
        assert 0.45 < face["distance"] < 1.1, name


def test_real_faces_are_found_from_30_cm_to_4_m_at_720p(cli, shared, tmp_path):
    portraits = sorted((shared / "data/london/images").glob("*front.jpg"))[:12]
    focal, distances = 640 / math.tan(math.radians(35)), [0.3, 1.0, 2.0, 3.0, 3.8]
    for index, path in enumerate(portraits):
        portrait = Picture.open(path)
        # Nobody measured these faces, so each is given the size that it is taken for up close.
        [near] = cli("analyze", path, "--fov", 12).lines[0]["faces"]
        metres = near["origin"][2] * 2 * math.tan(math.radians(6))
        for distance in distances:
            scale = focal * metres / distance / portrait.width
            small = portrait.resize([round(side * scale) for side in portrait.size])
            scene = Picture.new("RGB", (1280, 720), "gray")
            scene.paste(small, ((1280 - small.width) // 2, (720 - small.height) // 2))
            scene.save(tmp_path / f"{index:02}_{distance}.png")
    lines = cli("analyze", tmp_path, "--fov", 70).lines
    found = [[face["origin"][2] for face in line["faces"]] for line in lines]
    assert found == [[pytest.approx(distance, rel=0.1)] for distance in distances] * len(portraits)
