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


def depth_ratios(cli, portraits, widths, folder, *options):
    """Measured over true depth: a row for each portrait, which is so many metres wide, and a column
    for each place from 0.3 m to 3.8 m in front of a 720p camera."""
    focal, depths = 640 / math.tan(math.radians(35)), [0.3, 1.0, 2.0, 3.0, 3.8]
    for index, (path, width) in enumerate(zip(portraits, widths, strict=True)):
        portrait = Picture.open(path)
        for depth in depths:
            scale = focal * width / depth / portrait.width
            small = portrait.resize([round(side * scale) for side in portrait.size])
            scene = Picture.new("RGB", (1280, 720), "gray")
            scene.paste(small, ((1280 - small.width) // 2, (720 - small.height) // 2))
            scene.save(folder / f"{index:02}_{depth}.png")
    lines = cli("analyze", folder, "--fov", 70, *options).lines
    assert [len(line["faces"]) for line in lines] == [1] * len(portraits) * len(depths)
    return np.reshape([line["faces"][0]["origin"][2] for line in lines], (-1, len(depths))) / depths


def test_real_faces_are_found_from_30_cm_to_4_m_at_720p(cli, shared, tmp_path):
    portraits = sorted((shared / "data/london/images").glob("*front.jpg"))[:12]
    # Nobody measured these faces, so each is given the size that it is taken for up close. That
    # tests only that its size is read alike at every depth.
    near = [line["faces"][0]["origin"][2] for line in cli("analyze", *portraits, "--fov", 12).lines]
    widths = np.multiply(near, 2 * math.tan(math.radians(6)))
    assert depth_ratios(cli, portraits, widths, tmp_path) == pytest.approx(1, rel=0.1)


def test_faces_of_known_size_are_placed_at_their_true_depth(cli, shared, tmp_path):
    portraits = sorted((shared / "data/columbia/images").glob("*_0P_0V_0H.jpg"))
    # Their 384 pixels were scaled to 1.5 px/mm. A face that is placed too far must still show.
    ratios = depth_ratios(cli, portraits, [384 / 1500] * 32, tmp_path, "--set", "distance.max=5")
    # People differ in size, which the mean of 32 evens out.
    assert ratios.mean(axis=0) == pytest.approx(1, rel=0.05)
    assert ratios == pytest.approx(1, rel=0.15)
