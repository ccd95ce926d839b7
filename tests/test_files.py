"""Pictures, videos and recordings as phones, cameras and rosbag2 save them."""

import io
import os
import shutil
import subprocess

import numpy as np
import pytest
from mcap.writer import CompressionType, Writer
from PIL import Image as Picture
from rclpy.serialization import serialize_message
from rig import BIN, ROOT, camera_info, degrees_between, image_message, video_frames
from scenes import encoded, raw_message, stamp
from sensor_msgs.msg import CompressedImage, Image

CLIP = ROOT / "demo/clip.mp4"
START, FRAME = 1_700_000_000 * 10**9, 10**9 // 30


def events(lines):
    return [(line["frame"], event["kind"]) for line in lines for event in line["events"]]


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


def record(path, frames, compression=CompressionType.ZSTD, first=0):
    """Writes an MCAP file as rosbag2 does. Each frame has its messages by topic."""
    with path.open("wb") as file:
        writer, channels = Writer(file, compression=compression), {}
        writer.start("ros2")
        for index, messages in enumerate(frames, first):
            for topic, message in messages.items():
                if topic not in channels:
                    schema = writer.register_schema(
                        f"sensor_msgs/msg/{type(message).__name__}", "ros2msg", b""
                    )
                    channels[topic] = writer.register_channel(topic, "cdr", schema)
                message.header.stamp, received = (
                    stamp(START + index * FRAME),
                    START + index * FRAME + 10**7,
                )
                writer.add_message(channels[topic], received, serialize_message(message), received)
        writer.finish()


@pytest.fixture(scope="module")
def pictures():
    return video_frames(CLIP, (640, 480), 110)[40:]


def test_a_bag_in_parts_gives_the_events_of_its_images(cli, pictures, tmp_path):
    info = camera_info((640, 480), 40)
    frames = [
        {"/cam/image_raw": encoded(picture, "bgr8"), "/cam/camera_info": info}
        for picture in pictures
    ]
    (bag := tmp_path / "my bag").mkdir()
    (bag / "metadata.yaml").touch()
    for part in range(14):
        compression = list(CompressionType)[part % 3]
        record(bag / f"my bag_{part}.mcap", frames[5 * part :][:5], compression, 5 * part)
    result = cli("analyze", bag, "--render", tmp_path / "drawn.mp4")
    assert [line["time"] - START / 1e9 for line in result.lines] == pytest.approx(
        np.arange(70) / 30, abs=1e-5
    )
    assert [kind for _, kind in events(result.lines)] == ["robot_look_started", "robot_look_ended"]
    assert (
        "assuming" not in result.stderr and len(cli("analyze", tmp_path / "drawn.mp4").lines) == 70
    )
    assert (
        cli("analyze", bag, "--fov", 40).lines[0]
        == result.lines[0]
        != cli("analyze", bag, "--fov", 65).lines[0]
    )
    assert "overwritten" in cli("analyze", bag, "--output", bag / "my bag_3.mcap", status=2).stderr


def test_a_bag_with_several_cameras_depth_and_damage(cli, pictures, tmp_path):
    def messages(picture):
        picture.save(jpeg := io.BytesIO(), "jpeg", quality=95)
        return {
            "/a/depth": raw_message(np.full((48, 64), 1500, "<u2"), "16UC1"),
            "/a/image_raw": image_message(picture),
            "/b/image_raw/compressed": CompressedImage(format="jpeg", data=jpeg.getvalue()),
        }

    frames = [messages(picture) for picture in pictures[:10]]
    frames[4]["/a/image_raw"] = Image(width=9, height=9, encoding="mono8", step=9)
    record(bag := tmp_path / "two.MCAP", frames, CompressionType.NONE)
    assert "/a/image_raw, /b/image_raw/compressed" in cli("analyze", bag, status=1).stderr
    result = cli("analyze", bag, "--topic", "b/image_raw/compressed")
    assert len(result.lines) == 10 and result.stderr.count("no /b/camera_info: assuming") == 1
    result = cli("analyze", bag, "--topic", "/a/image_raw", "--depth", "/a/depth", status=1)
    assert "cut short" in result.stderr
    # Depth shows the skin, and the eyes' centres lie behind it.
    assert [1.5 < line["faces"][0]["origin"][2] < 1.55 for line in result.lines] == [True] * 9

    bag.write_bytes(bag.read_bytes()[: bag.stat().st_size // 2])
    result = cli("analyze", bag, "--topic", "/b/image_raw/compressed", status=1)
    assert "two.MCAP: it is cut short" in result.stderr and len(result.lines) >= 3


def test_the_installed_package_runs_from_anywhere(poses, tmp_path):
    moved = shutil.copytree(BIN.parent.parent, tmp_path / "opt/prap gaze", symlinks=True)
    poses["robot"].save(tmp_path / "face.png")
    bare = {name: value for name, value in os.environ.items() if name != "PRAP_GAZE_PREFIX"}
    command = [moved / "lib/prap_gaze/prap-gaze", "analyze", "face.png"]
    result = subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)
    assert '"looking_at_robot":true' in result.stdout and str(moved) in result.stderr
