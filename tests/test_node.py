"""The running node, through rcl and DDS."""

import io
import math
import os
import signal
import subprocess

import pytest
from geometry_msgs.msg import PointStamped
from PIL import Image as Picture
from prap_gaze.msg import TargetArray
from rclpy.qos import qos_profile_sensor_data
from rig import (
    BIN,
    ENDED,
    FRAME_ID,
    LATCHED,
    PATIENT,
    ROOT,
    STARTED,
    Rig,
    camera_info,
    image_message,
    nanoseconds,
)
from scenes import ball, on_the_table
from sensor_msgs.msg import CompressedImage, Image

pytestmark = pytest.mark.usefixtures("ros")


def test_a_real_person_looks_at_the_robot_until_the_limit_is_lowered(rig, shared):
    def picture(gaze):
        return image_message(Picture.open(shared / f"data/columbia/images/0019_2m_0P_{gaze}.jpg"))

    contact, aside = picture("0V_0H"), picture("10V_15H")
    rig.info = camera_info((384, 384), math.degrees(2 * math.atan(192 / 3000)))
    first = rig.stamp

    [face] = rig.show(aside, 10).faces
    assert face.gaze_valid and face.direction.x > 0.15 and face.direction.y < -0.05
    assert 1.7 < face.distance < 2.3 and not face.looking_at_robot
    [face] = rig.show(contact, 10).faces
    assert face.looking_at_robot and face.direction.z < -0.99
    rig.show(aside, 10)
    rig.show(contact, 10)
    assert rig.kinds(3) == [STARTED, ENDED, STARTED]

    assert rig.set_parameter("robot.max_distance", 1.5).successful
    [face] = rig.show(contact, 20).faces
    assert face.gaze_valid and not face.looking_at_robot
    assert rig.kinds(4) == [STARTED, ENDED, STARTED, ENDED]
    assert [message.data for message in rig.looked_at] == [False, True, False, True, False]

    assert [nanoseconds(m) - first for m in rig.faces] == [n * 10**8 for n in range(1, 61)]
    assert [(nanoseconds(e) - first) // 10**8 for e in rig.events] == [14, 24, 34, 44]
    assert {m.header.frame_id for m in rig.faces + rig.events} == {FRAME_ID}
    assert {e.face_id for e in rig.events} == {m.faces[0].id for m in rig.faces} == {face.id}


def test_latched_targets_are_picked_and_a_bad_set_keeps_the_old(rig, poses):
    targets = rig.node.create_publisher(TargetArray, "gaze/targets", LATCHED)
    targets.publish(
        TargetArray(targets=[ball("red", on_the_table(-0.14)), ball("blue", on_the_table(0.14))])
    )
    image = image_message(poses["blue_ball"])
    rig.wait(lambda: rig.show(image).faces[0].target)
    assert rig.show(image, 15).faces[0].target == "blue"
    assert rig.kinds(2) == ["object_look_started", "object_picked"]
    assert (rig.events[1].target, rig.events[1].target_pose.position.x) == ("blue", 0.14)

    for bad, cause in [
        (ball("x", on_the_table(math.nan)), "not a number"),
        (ball("x", on_the_table(0.0), "map"), '"map"'),
    ]:
        targets.publish(TargetArray(targets=[bad]))
        rig.wait(lambda cause=cause: rig.show(image) and cause in rig.log())
        assert rig.show(image, 5).faces[0].target == "blue"

    brief = TargetArray(targets=[ball("blue", on_the_table(0.14))])
    brief.lifetime.nanosec = 10**8
    targets.publish(brief)
    rig.wait(lambda: not rig.show(image).faces[0].target)
    assert rig.kinds(3)[2:] == ["object_look_ended"]


def test_an_unreadable_image_gives_one_warning_and_the_next_is_processed(rig, poses):
    good = image_message(poses["robot"])
    cut = Image(width=640, height=480, encoding="rgb8", step=1920, data=bytes(10))
    depth = Image(width=1, height=1, encoding="32FC1", step=4, data=bytes(4))
    for bad, cause in [(cut, "cut short"), (depth, "32FC1"), (Image(), "0 x 0")]:
        # The second time, only the diagnostics show that the node has met it.
        for report in (rig.log, lambda: rig.status().message):
            rig.publish(bad)
            rig.wait(lambda cause=cause, report=report: cause in report())
            assert rig.show(good).faces[0].gaze_valid
        assert rig.log().count(cause) == 1
    assert list(rig.show(image_message(Picture.new("L", (640, 480)))).faces) == []


def test_a_flood_of_frames_is_skipped_up_to_the_newest(rig, poses):
    image = image_message(poses["robot"])
    rig.show(image)
    os.kill(rig.pid, signal.SIGSTOP)
    small = image_message(poses["robot"].resize((160, 120)).convert("L"))
    stamps = [rig.publish(small) for _ in range(20)]
    os.kill(rig.pid, signal.SIGCONT)
    rig.wait(lambda: nanoseconds(rig.faces[-1]) == stamps[-1])
    assert len(rig.faces) <= 8


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_looks_and_the_node(rig, poses, stop):
    rig.show(image_message(poses["robot"]), 5)
    os.kill(rig.pid, stop)
    assert rig.kinds(2) == [STARTED, ENDED]
    assert [message.data for message in rig.looked_at] == [False, True, False]
    assert rig.process.wait(10) == 0


def test_looks_start_and_end_when_every_stamp_is_zero(rig, poses):
    rig.stamp = 0
    for pose, looking in [("robot", True), ("away", False)]:
        image = image_message(poses[pose])
        rig.wait(
            lambda i=image, want=looking: rig.show(i, step=0).faces[0].looking_at_robot == want
        )
    assert rig.kinds(2) == [STARTED, ENDED] and "stamps are zero" in rig.log()


def test_the_debug_image_and_the_looker(rig, poses):
    debug, looker = rig.collect(Image, "gaze/debug_image"), rig.collect(PointStamped, "gaze/looker")
    image = image_message(poses["robot"])
    rig.wait(lambda: rig.show(image) and debug and looker)
    drawn = Picture.frombytes("RGB", (640, 480), bytes(debug[-1].data), "raw", "BGR")
    box = rig.faces[-1].faces[0].box
    around = (box.x_offset - 4, box.y_offset - 4, box.x_offset + 4, box.y_offset + box.height)
    assert drawn.crop(around).tobytes() != poses["robot"].crop(around).tobytes()
    assert drawn.getpixel((5, 475)) == poses["robot"].getpixel((5, 475))
    assert looker[-1].point.z == pytest.approx(0.75, rel=0.1)


def test_senseless_parameters_are_refused_with_their_reason(rig, poses):
    for name, value, reason in [
        ("distance.max", -1.0, "from 0.1 to 100"),
        ("distance.min", 5, "less than distance.max"),
        ("robot.dwell", "long", "must be a number"),
        ("robot.maxdistance", 1.0, "robot.max_distance"),
        ("device", "cpu", "when the node starts"),
    ]:
        result = rig.set_parameter(name, value)
        assert not result.successful and reason in result.reason
    image = image_message(poses["robot"])
    assert len(rig.show(image).faces) == 1
    assert rig.set_parameter("distance.min", 1).successful
    assert len(rig.show(image).faces) == 0


def test_a_compressed_best_effort_camera_without_calibration_and_fixed_targets(poses):
    jpeg = io.BytesIO()
    poses["blue_ball"].save(jpeg, "jpeg", quality=95)
    image = CompressedImage(format="png", data=jpeg.getvalue())
    parameters = ["image_transport:=compressed", f"targets_file:={ROOT}/demo/targets.yaml", PATIENT]
    with Rig(*parameters, image_type=CompressedImage, image_qos=qos_profile_sensor_data) as rig:
        rig.repeat(lambda: rig.publish(image), until=lambda: len(rig.events) >= 2)
        assert (rig.events[1].kind, rig.events[1].target) == ("object_picked", "blue_ball")
        assert rig.log().count("assuming a field of view of 65") == 1
        assert "P-RAP runs on c" in rig.log()


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("device:=cuda:99", "CUDA devices"),
        ("model:=/no/such", "/no/such"),
        ("pick.dwell:=-1", "-1"),
    ],
)
def test_a_start_that_cannot_work_names_its_cause(parameter, cause):
    command = [BIN / "gaze_node", "--ros-args", "-p", parameter]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and cause in result.stderr


def test_the_demo_looks_at_the_robot_and_picks_the_blue_ball(cli, tmp_path):
    demo, video = ROOT / "demo", tmp_path / "demo.mp4"
    command = [BIN / "gaze_demo", demo / "clip.mp4", "--fov", "65", "--output", video]
    printed = subprocess.check_output([*command, "--targets", demo / "targets.yaml"], text=True)
    assert [line.split("  face ")[0].split()[2:] for line in printed.splitlines()] == [
        ["face_arrived"],
        [STARTED],
        ["engaged"],
        [ENDED],
        ["object_look_started", "blue_ball"],
        ["object_picked", "blue_ball"],
        ["object_look_ended", "blue_ball"],
        ["disengaged"],
        ["face_left"],
    ]
    assert len(cli("analyze", video).lines) == 270
