"""Videos as camcorders, screen recorders and robots leave them."""

import json
import os
import subprocess

import numpy as np
import pytest
from rig import ROOT, degrees_between

CLIP = ROOT / "demo/clip.mp4"
FRAMES = 30


def made(path, *options, frames=FRAMES):
    """The clip's start, with these options of ffmpeg."""
    command = ["ffmpeg", "-v", "error", "-i", CLIP, "-frames:v", str(frames), *options, path]
    subprocess.run(command, check=True)
    return path


def packets(path):
    """The place and size of each, in the file's order."""
    command = ["ffprobe", "-v", "error", "-show_entries", "packet=pos,size", "-of", "json"]
    found = json.loads(subprocess.check_output([*command, path]))["packets"]
    return [(int(p["pos"]), int(p["size"])) for p in found]


def times(lines):
    return [line["time"] for line in lines]


@pytest.fixture(scope="module")
def clean(cli, tmp_path_factory):
    path = made(tmp_path_factory.mktemp("clean") / "clean.mp4", "-c", "copy", frames=FRAMES + 9)
    return cli("analyze", path, "--fov", 65).lines[:FRAMES]


def assert_like(lines, clean):
    for line in lines:
        [face], [other] = line["faces"], clean[round(line["time"] * 30)]["faces"]
        assert face["origin"] == pytest.approx(other["origin"], abs=0.02), line["time"]
        assert degrees_between(face["direction"], other["direction"]) < 3, line["time"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("interlaced.MTS", ["-vf", "setfield=tff", "-flags", "+ildct+ilme", "-crf", "12"]),
        ("anamorphic.mp4", ["-vf", "scale=450:480,setsar=64/45", "-crf", "12"]),
        ("tall pixels.mkv", ["-vf", "scale=640:360,setsar=3/4", "-crf", "12"]),
        ("late.ts", ["-output_ts_offset", "100", "-crf", "12"]),
        (os.fsdecode(b"latin-1 \xe9: a.mkv"), ["-output_ts_offset", "3", "-crf", "12"]),
    ],
    ids=ascii,
)
def test_a_video_gives_the_faces_and_times_of_a_clean_one(cli, clean, tmp_path, name, options):
    lines = cli("analyze", made(tmp_path / name, "-c:v", "libx264", *options), "--fov", 65).lines
    assert times(lines) == pytest.approx(times(clean), abs=1e-3)
    assert_like(lines, clean)


@pytest.mark.parametrize(("filters", "degrees"), [("hflip,vflip", 180), ("transpose=2", 270)])
def test_a_turned_video_is_upright(cli, clean, tmp_path, filters, degrees):
    stored, tagged = made(tmp_path / "a.mp4", "-vf", filters, frames=3), tmp_path / "b.mp4"
    command = ["ffmpeg", "-display_rotation", str(degrees), "-i", stored, "-c", "copy", tagged]
    subprocess.run(command, check=True)
    assert_like(cli("analyze", tagged, "--fov", 65).lines, clean)


def test_an_anamorphic_video_takes_a_calibration_of_its_stored_pixels(cli, clean, tmp_path):
    video = made(tmp_path / "a.mp4", "-vf", "scale=320:480,setsar=2", "-crf", "12", frames=3)
    (camera := tmp_path / "camera.yaml").write_text(
        "{image_width: 320, image_height: 480,"
        " camera_matrix: {data: [251.15, 0, 159.5, 0, 502.3, 239.5, 0, 0, 1]}}"
    )
    assert_like(cli("analyze", video, "--camera", camera).lines, clean)


def test_a_bare_stream_has_its_own_rate_or_says_which_is_assumed(cli, tmp_path):
    result = cli("analyze", made(tmp_path / "a.h264", "-r", "10", frames=8), "--fov", 65)
    assert times(result.lines) == pytest.approx(np.arange(8) / 10)
    assert "assuming" not in result.stderr
    result = cli("analyze", made(tmp_path / "a.mjpeg", frames=3), "--fov", 65)
    assert "assuming 30 frames a second" in result.stderr
    assert times(result.lines) == pytest.approx(np.arange(3) / 30, abs=1e-6)


@pytest.mark.parametrize("extension", ["mp4", "mkv", "avi"])
def test_a_render_keeps_a_variable_rate(cli, tmp_path, extension):
    uneven = ["-vf", "select='lt(n,4)+not(mod(n,10))'", "-fps_mode", "vfr", "-c:v", "libvpx"]
    video, drawn = made(tmp_path / "a.webm", *uneven, frames=8), tmp_path / f"drawn.{extension}"
    lines = cli("analyze", video, "--render", drawn).lines
    assert times(cli("analyze", drawn).lines) == pytest.approx(times(lines), abs=2e-3)
    assert lines[-1]["time"] == pytest.approx(40 / 30, abs=1e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_video_that_lacks_its_last_tenth_is_named(cli, clean, tmp_path, name):
    options = ["-movflags", "faststart"] * name.endswith("mp4")
    video = made(tmp_path / name, "-c:v", "libx264", "-g", "61", "-bf", "0", *options, frames=135)
    assert len(cli("analyze", video).lines) == 135
    place, size = packets(video)[122]
    video.write_bytes(video.read_bytes()[: place + size // 2])
    result = cli("analyze", video, "--fov", 65, status=1)
    assert "cut short" in result.stderr and 120 <= len(result.lines) <= 122
    assert_like(result.lines[:FRAMES], clean)


def test_damaged_frames_and_those_that_build_on_them_are_skipped(cli, clean, tmp_path):
    video = made(tmp_path / "a.mp4", "-g", "10", "-sc_threshold", "0", "-crf", "12")
    (place, size), data = packets(video)[10], bytearray(video.read_bytes())
    data[place + size // 4 : place + size] = bytes(size - size // 4)
    video.write_bytes(data)
    result = cli("analyze", video, "--fov", 65, status=1)
    frames = {round(time * 30) for time in times(result.lines)}
    assert "damaged after" in result.stderr and not frames & set(range(10, 20))
    assert frames >= {*range(7), *range(20, 30)}
    assert_like(result.lines, clean)


def test_a_stream_that_begins_between_key_frames_is_not_damaged(cli, tmp_path):
    video = made(tmp_path / "a.ts", "-c:v", "libx264", "-g", "10", "-sc_threshold", "0")
    video.write_bytes(video.read_bytes()[packets(video)[4][0] :])
    assert times(cli("analyze", video).lines) == pytest.approx(np.arange(20) / 30, abs=1e-3)
