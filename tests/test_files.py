"""Pictures and videos as phones and cameras save them."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image as Picture
from rig import BIN, ROOT, degrees_between

CLIP = ROOT / "demo/clip.mp4"


def assert_same(line, reference, degrees):
    [face], [other] = line["faces"], reference["faces"]
    assert degrees_between(face["direction"], other["direction"]) < degrees, line["source"]
    assert face["box"] == pytest.approx(other["box"], abs=3), line["source"]


def test_pictures_as_phones_and_cameras_save_them(cli, poses, tmp_path):
    picture, folder = poses["blue_ball"], tmp_path / "Fotos für Zoë"
    folder.mkdir()
    picture.save(folder / "0 plain.png")
    for orientation, stored in [(3, 180), (6, 90), (8, 270)]:
        exif = Picture.Exif()
        exif[0x0112] = orientation
        picture.rotate(stored, expand=True).save(
            folder / f"IMG_{stored}.JPG", quality=97, exif=exif
        )
    picture.convert("L").save(folder / "grey.Jpeg", quality=97, progressive=True)
    picture.convert("CMYK").save(folder / "print.jpg", quality=97)
    picture.convert("RGBA").save(folder / "alpha.PNG")
    picture.save(folder / os.fsdecode(b"latin-1 \xe9.webp"), lossless=True)
    deep = Picture.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)
    deep.save(folder / "deep.png")
    deep.save(folder / "deep.TIF")
    Picture.fromarray(np.asarray(deep) // 16).save(folder / "twelve bits.png")
    reference, *others = cli("analyze", folder).lines
    assert len(others) == 10
    for line in others:
        assert_same(line, reference, 1)


def test_a_picture_of_too_many_pixels_or_cut_short_is_named(cli, poses, tmp_path):
    Picture.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    poses["robot"].save(cut := tmp_path / "cut.jpg")
    cut.write_bytes(cut.read_bytes()[:7000])
    result = cli("analyze", tmp_path, status=1)
    assert "huge.png: 9000 x 9000 is over 64" in result.stderr
    assert "cut.jpg: the picture is cut short" in result.stderr


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.MP4", "libx264"), ("b é.mov", "libx265"), ("c.mkv", "mjpeg"), ("d.webm", "libvpx")],
)
def test_a_video_has_its_true_times(cli, tmp_path, name, codec):
    uneven = [
        "-vf",
        "select='not(between(n,5,12)+eq(n,15))'",
        "-fps_mode",
        "vfr",
        "-frames:v",
        "20",
    ]
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", CLIP, *uneven, "-c:v", codec, tmp_path / name], check=True
    )
    kept = [n / 30 for n in range(29) if not 5 <= n <= 12 and n != 15]
    assert [line["time"] for line in cli("analyze", tmp_path / name).lines] == pytest.approx(
        kept, abs=1e-3
    )


def test_a_phone_video_is_turned_upright(cli, tmp_path):
    sideways, tagged = tmp_path / "sideways.mp4", tmp_path / "tagged.mp4"
    subprocess.run(
        ["ffmpeg", "-i", CLIP, "-vf", "transpose=1", "-frames:v", "3", "-crf", "10", sideways],
        check=True,
    )
    subprocess.run(
        ["ffmpeg", "-display_rotation", "90", "-i", sideways, "-c", "copy", tagged], check=True
    )
    assert_same(cli("analyze", tagged).lines[0], cli("analyze", CLIP).lines[0], 1.5)


def test_the_installed_package_runs_from_anywhere(poses, tmp_path):
    moved = shutil.copytree(BIN.parent.parent, tmp_path / "opt/prap gaze", symlinks=True)
    poses["robot"].save(tmp_path / "face.png")
    bare = {name: value for name, value in os.environ.items() if name != "PRAP_GAZE_PREFIX"}
    command = [moved / "lib/prap_gaze/prap-gaze", "analyze", "face.png"]
    result = subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)
    assert '"looking_at_robot":true' in result.stdout and str(moved) in result.stderr
