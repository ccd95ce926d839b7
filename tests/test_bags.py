"""Recordings as rosbag2 saves them."""

import io
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
import yaml
import zstandard
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from mcap.writer import CompressionType, Writer
from PIL import Image as Picture
from prap_gaze.msg import TargetArray
from rclpy.serialization import serialize_message
from rig import ROOT, camera_info, degrees_between, image_message, video_frames
from scenes import ball, encoded, link, raw_message, saved, stamp
from sensor_msgs.msg import CompressedImage, Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

CLIP = ROOT / "demo/clip.mp4"
START, FRAME = 1_700_000_000 * 10**9, 10**9 // 30
INFO = camera_info((640, 480), 65)


def kinds(lines):
    return [event["kind"] for line in lines for event in line["events"]]


def serialized(frames, first, pack):
    """Each message's topic, type, time of recording and bytes."""
    for index, messages in enumerate(frames, first):
        for topic, message in messages.items():
            if hasattr(message, "header"):
                message.header.stamp = stamp(START + index * FRAME)
                message.header.frame_id = message.header.frame_id or "camera"
            kind = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
            yield topic, kind, START + index * FRAME + 10**7, pack(serialize_message(message))


def record(path, frames, compression=CompressionType.ZSTD, first=0, pack=bytes):
    """Writes an MCAP file as rosbag2 does. Each frame has its messages by topic."""
    with path.open("wb") as file:
        writer, channels = Writer(file, compression=compression), {}
        writer.start("ros2")
        for topic, kind, time, data in serialized(frames, first, pack):
            if topic not in channels:
                schema = writer.register_schema(kind, "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path


def record_sqlite(path, frames, first=0, pack=bytes):
    """The same in Humble's tables, with the journal of its "resilient" preset."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT,
                serialization_format TEXT, offered_qos_profiles TEXT);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER,
                data BLOB);
            CREATE INDEX timestamp_idx ON messages (timestamp ASC);""")
        ids = {}
        for topic, kind, time, data in serialized(frames, first, pack):
            if topic not in ids:
                add = "INSERT INTO topics VALUES (NULL, ?, ?, 'cdr', '')"
                ids[topic] = database.execute(add, (topic, kind)).lastrowid
            add = "INSERT INTO messages VALUES (NULL, ?, ?, ?)"
            database.execute(add, (ids[topic], time, data))
    return path


def camera(picture):
    jpeg = CompressedImage(format="rgb8; jpeg compressed bgr8", data=saved(picture, "jpeg"))
    return {"/cam/camera_info": INFO, "/cam/image_raw/compressed": jpeg}


def measured(lines):
    return [(line["time"], [face["measured"] for face in line["faces"]]) for line in lines]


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
    looks = [kind for kind in kinds(result.lines) if "look" in kind]
    assert looks == ["robot_look_started", "robot_look_ended"]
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


@pytest.mark.parametrize("compression", ["none", "message", "file"])
@pytest.mark.parametrize("storage", ["db3", "mcap"])
def test_each_storage_and_compression_gives_the_same(cli, pictures, tmp_path, storage, compression):
    frames = [camera(picture) for picture in pictures[:6]]
    expected = measured(cli("analyze", record(tmp_path / "plain.mcap", frames)).lines)
    write, parts = record_sqlite if storage == "db3" else record, []
    (bag := tmp_path / "run #1, 50%?").mkdir()
    for number in range(3):
        pack = zstandard.compress if compression == "message" else bytes
        part = bag / f"run_{number}.{storage}"
        write(part, frames[2 * number :][:2], first=2 * number, pack=pack)
        if compression == "file":
            data = zstandard.compress(part.read_bytes())
            # ros2 bag play leaves the part that it unpacked.
            if number > 0:
                part.unlink()
            (part := part.with_name(part.name + ".zstd")).write_bytes(data)
        parts.append(part)
    (bag / "metadata.yaml").touch()
    before = sorted(bag.iterdir())
    assert measured(cli("analyze", bag).lines) == expected
    assert measured(cli("analyze", parts[0]).lines) == expected[:2]
    assert sorted(bag.iterdir()) == before

    listed = {"rosbag2_bagfile_information": {"relative_file_paths": [p.name for p in parts]}}
    (bag / "metadata.yaml").write_text(yaml.dump(listed))
    parts[1].unlink()
    result = cli("analyze", bag, status=1)
    assert parts[1].name in result.stderr and len(result.lines) == 4


def test_a_cut_database_gives_what_it_has_and_other_files_are_named(cli, pictures, tmp_path):
    bag = record_sqlite(tmp_path / "cut.db3", [camera(picture) for picture in pictures[:10]])
    bag.write_bytes(bag.read_bytes()[: bag.stat().st_size * 2 // 3])
    result = cli("analyze", bag, status=1)
    assert "cut short" in result.stderr and 3 <= len(result.lines) < 10
    (tmp_path / "old.bag").write_bytes(b"#ROSBAG V2.0\n" + saved(pictures[0], "jpeg"))
    assert "rosbags-convert" in cli("analyze", tmp_path / "old.bag", status=1).stderr


def test_a_compressed_database_needs_no_end_of_frame_but_a_cut_is_found(cli, pictures, tmp_path):
    """rosbag2 leaves the end out when the file's size is a multiple of 128 KiB, one time in 32."""
    plain = record_sqlite(tmp_path / "a.db3", [camera(picture) for picture in pictures[:30]])
    packer = zstandard.ZstdCompressor().compressobj()
    data = packer.compress(plain.read_bytes()) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    (bag := tmp_path / "b.db3.zstd").write_bytes(data)
    assert len(cli("analyze", bag).lines) == 30
    for kept in (len(data) - 1, len(data) // 2):
        bag.write_bytes(data[:kept])
        assert "cut short" in cli("analyze", bag, status=1).stderr
    bag.write_bytes(data[:20])
    assert "incomplete frame" in cli("analyze", bag, status=1).stderr


def rvl(samples):
    """Wilson's coding, for an image whose first row alone is zero."""
    height, width = samples.shape
    steps = np.diff(samples[1:].ravel().astype(int), prepend=0)
    digits = ""
    for number in [width, len(steps), *np.where(steps < 0, -2 * steps - 1, 2 * steps)]:
        octal = f"{number:o}"[::-1]
        digits += "".join(f"{int(digit) + 8:x}" for digit in octal[:-1]) + octal[-1]
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", width, height, *words)


@pytest.mark.parametrize("codec", ["png", "rvl"])
@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_compressed_depth_gives_the_distance(cli, pictures, tmp_path, encoding, codec):
    metres = np.full((48, 64), 1.5) + 0.002 * (np.arange(64) % 3 - 1)
    scale, offset = 100 * 101, 1 - 100 * 101 / 10
    samples = np.uint16(1000 * metres if encoding == "16UC1" else scale / metres + offset)
    samples[0] = 0
    data = rvl(samples) if codec == "rvl" else saved(Picture.fromarray(samples), "png")
    depth = CompressedImage(format=f"{encoding}; compressedDepth {codec}")
    depth.data = struct.pack("<iff", 0, scale, offset) + data
    bag = record(tmp_path / "a.mcap", [{"/d/compressedDepth": depth, **camera(pictures[0])}])
    [line] = cli("analyze", bag, "--depth", "/d/compressedDepth").lines
    assert 1.5 < line["faces"][0]["origin"][2] < 1.55


def infrared(picture, encoding, glint=1020):
    samples = np.asarray(picture.convert("L")).astype("<u2") * 4
    samples[:6, :6] = glint
    return raw_message(samples, encoding)


def nv24(picture, step):
    """With the samples of the same picture in YUYV, each pair's colour given to both pixels."""
    yuyv = np.asarray(encoded(picture, "yuyv").data).reshape(480, 320, 4)
    planes = yuyv[..., ::2].tobytes() + np.tile(yuyv[..., 1::2], 2).tobytes()
    return Image(width=640, height=480, encoding="nv24", step=step, data=planes)


def bayer_png(picture, stored):
    mosaic = Picture.frombytes("L", picture.size, bytes(encoded(picture, "bayer_grbg8").data))
    data = saved(mosaic, "png")
    return CompressedImage(format=f"bayer_grbg8; png compressed {stored}", data=data)


# How a driver sends a picture, the plain encoding that it must equal, and the degrees allowed.
SENT = {
    "16UC1": (lambda picture: infrared(picture, "16UC1"), "mono8", 0.01),
    "saturated": (lambda picture: infrared(picture, "mono16", 65535), "mono8", 0.01),
    "glint": (lambda picture: infrared(picture, "mono16", 40000), "mono8", 0.01),
    "nv24": (lambda picture: nv24(picture, 640), "yuyv", 0.01),
    "nv24 with a whole step": (lambda picture: nv24(picture, 1920), "yuyv", 0.01),
    "bayer": (lambda picture: bayer_png(picture, ""), "bayer_grbg8", 0.01),
    "named bayer": (lambda picture: bayer_png(picture, "bayer_grbg8"), "bayer_grbg8", 0.01),
}


@pytest.mark.parametrize("name", SENT)
def test_rarer_encodings_give_the_gaze_of_plain_ones(cli, poses, tmp_path, name):
    (send, plain, degrees), picture = SENT[name], poses["blue_ball"].copy()
    picture.paste("white", (0, 0, 6, 6))
    bags = [
        record(tmp_path / f"{number}.mcap", [{"/cam/camera_info": INFO, "/cam/image": message}])
        for number, message in enumerate([send(picture), encoded(picture, plain)])
    ]
    [found], [expected] = (line["faces"] for line in cli("analyze", *bags).lines)
    assert degrees_between(found["direction"], expected["direction"]) < degrees


def test_recorded_tf_and_targets_are_replayed(cli, poses, tmp_path):
    def frames(first):
        """The robot stands at 2 m in odom, with its camera 1 m to the side."""
        mount = {"/tf_static": TFMessage(transforms=[link("base", "camera", x=1.0)])}
        moves = (link("odom", "base", START + n * FRAME, z=2.0) for n in range(45))
        rest = [{"/tf": TFMessage(transforms=[move])} | looking for move in moves]
        return [mount | {"/tf": rest[0]["/tf"]} | first, *rest[1:]]

    def picks(bag, *options):
        events = (event for line in cli("analyze", bag, *options).lines for event in line["events"])
        return [event["target"] for event in events if event["kind"] == "object_picked"]

    looking, place = camera(poses["blue_ball"]), Point(x=1.14, y=0.125, z=2.43)
    targets = TargetArray(targets=[ball("cup", place, "odom", START)])
    bag = record(tmp_path / "a.mcap", frames({"/robot/gaze/targets": targets}))
    assert picks(bag) == ["cup"]
    given = {"frame": "odom", "targets": [{"name": "mug", "position": [1.14, 0.125, 2.43]}]}
    given["targets"][0]["radius"] = 0.03
    (file := tmp_path / "targets.yaml").write_text(yaml.dump(given))
    assert picks(bag, "--targets", file) == ["mug"]
    assert "odom" in cli("analyze", CLIP, "--targets", file, status=1).stderr

    targets.lifetime = Duration(nanosec=2 * 10**8)
    assert picks(record(bag, frames({"/gaze/targets": targets}))) == []

    box = Detection3D(id="7", results=[ObjectHypothesisWithPose()])
    box.results[0].hypothesis.class_id, box.bbox.center.position = "can", place
    box.bbox.size.x = box.bbox.size.y = box.bbox.size.z = 0.06
    boxes = Detection3DArray(detections=[box])
    boxes.header.frame_id = "odom"
    record(bag, [frame | {"/yolo": boxes} for frame in frames({})])
    [picked] = picks(bag, "--targets-topic", "yolo")
    assert picked in ("7", "can", "can_7")
    assert "on yol" in cli("analyze", bag, "--targets-topic", "yol", status=1).stderr


def test_a_span_without_frames_says_when_the_recording_runs(cli, pictures, tmp_path):
    bag = record(tmp_path / "a.mcap", [camera(picture) for picture in pictures[:4]])
    look = ["--person", "ann", "--during", bag, 0, 2, "lens"]
    said = cli("collect", tmp_path / "set", *look, status=1).stderr
    assert "from 1700000000.000 to 1700000000.100 s" in said
