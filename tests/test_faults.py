"""What goes wrong on a robot. Each fault is named, and leaves no stale look."""

import array
import io
import os
import shutil
import subprocess
import sys
import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from PIL import Image as Picture
from prap_gaze.msg import TargetArray
from rclpy.qos import qos_profile_sensor_data
from rig import (
    ACKED_AT_ONCE,
    BIN,
    ENDED,
    PATIENT,
    ROOT,
    STARTED,
    Rig,
    camera_info,
    image_message,
    nanoseconds,
    stop,
    video_frames,
)
from scenes import ball, on_the_table
from sensor_msgs.msg import CompressedImage, Image

pytestmark = pytest.mark.usefixtures("ros")


def test_a_camera_stops_and_comes_back_with_another_size_and_qos(rig, poses):
    [before] = rig.show(image_message(poses["robot"]), 5).faces
    topic = rig.images.topic_name
    rig.node.destroy_publisher(rig.images)
    assert rig.set_parameter("camera_timeout", 0.5).successful
    assert rig.kinds(2) == [STARTED, ENDED] and not rig.looked_at[-1].data
    rig.wait(lambda: "stalled" in rig.log())
    assert (status := rig.status()).level == DiagnosticStatus.ERROR and "stalled" in status.message

    assert rig.set_parameter("camera_timeout", 60).successful
    rig.images = rig.node.create_publisher(Image, topic, qos_profile_sensor_data)
    rig.info = camera_info((400, 300), 65)
    image = image_message(poses["robot"].resize((400, 300)).convert("L"))
    rig.repeat(lambda: rig.publish(image), until=lambda: rig.looked_at[-1].data)
    rig.sync()
    assert rig.faces[-1].faces[0].distance == pytest.approx(before.distance, rel=0.05)
    assert rig.status().level == DiagnosticStatus.OK


def test_a_new_shape_waits_for_its_calibration_and_keeps_the_id(poses):
    # The node waits for 0.5 s. An attempt in which this machine took longer shows nothing.
    for _ in range(10):
        with Rig(PATIENT, image_qos=ACKED_AT_ONCE) as rig:
            rig.info = camera_info((640, 480), 65)
            [before] = rig.show(image_message(poses["robot"].convert("L")), 5).faces
            rig.info, deadline = None, time.monotonic() + 0.5
            rig.publish(image_message(poses["robot"].convert("L").crop((0, 60, 640, 420))))
            rig.wait_for_ack(rig.images)
            rig.sync()
            rig.infos.publish(camera_info((640, 360), 65))
            rig.wait_for_ack(rig.infos)
            if time.monotonic() < deadline:
                rig.wait(lambda: len(rig.faces) == 6)
                assert rig.faces[-1].faces[0].id == before.id and rig.kinds(1) == [STARTED]
                assert "assuming" not in rig.log()
                return
    pytest.fail("the calibration never reached the node within 0.5 s of its image")


def test_a_camera_that_sends_only_rubbish_ends_the_looks(rig, poses):
    rig.show(image_message(poses["robot"]), 5)
    rig.wait(lambda: rig.looked_at[-1].data)
    cut = Image(width=640, height=480, encoding="rgb8", step=1920, data=bytes(10))
    assert rig.set_parameter("camera_timeout", 0.5).successful
    rig.repeat(lambda: rig.publish(cut), until=lambda: not rig.looked_at[-1].data, seconds=5)
    status = rig.status(during=lambda: rig.publish(cut))
    assert status.level == DiagnosticStatus.ERROR and "cut short" in status.message


@pytest.mark.parametrize("best_effort", [True, False])
def test_lost_images_are_reported_only_if_they_travel_best_effort(best_effort):
    image, info = image_message(Picture.new("L", (64, 48))), camera_info((64, 48), 65)
    with Rig(PATIENT, image_qos=qos_profile_sensor_data if best_effort else 5) as rig:

        def is_reported(frames, infos_a_frame):
            # Drivers send a calibration with each image, and the node compares them by the 60.
            for _ in range(frames):
                for _ in range(infos_a_frame):
                    rig.infos.publish(info)
                    rig.wait_for_ack(rig.infos)
                rig.show(image)
            # By its next report the node has compared them.
            return "are lost" in rig.status("pipeline").message, "are lost" in rig.log()

        assert is_reported(70, infos_a_frame=1) == (False, False)
        assert is_reported(40, infos_a_frame=2) == (best_effort, best_effort)


def test_stamps_that_jump_back_repeat_or_lie_in_the_future(rig, poses):
    robot, away = image_message(poses["robot"]), image_message(poses["away"])
    rig.show(robot, 5)
    rig.show(robot, step=-60 * 10**9)
    assert rig.kinds(2) == [STARTED, ENDED] and "jumped back" in rig.log()
    rig.wait(lambda: rig.show(robot, step=0) and rig.looked_at[-1].data)
    assert "a stamp repeats" in rig.log()
    rig.stamp = time.time_ns() + 3600 * 10**9
    assert nanoseconds(rig.show(away)) == rig.stamp and "in the future" in rig.log()
    assert rig.kinds(4) == [STARTED, ENDED] * 2 and not rig.looked_at[-1].data


def test_a_stamp_a_millisecond_back_costs_no_look_and_no_id(rig, poses):
    robot = image_message(poses["robot"])
    [before] = rig.show(robot, 5).faces
    rig.show(robot, step=-(10**6))
    assert rig.show(robot, 2).faces[0].id == before.id and rig.kinds(1) == [STARTED]


def test_zero_stamps_on_a_simulated_clock_that_never_starts(poses):
    with Rig(PATIENT, "use_sim_time:=true") as rig:
        rig.stamp, empty = 0, image_message(Picture.new("L", (640, 480)))
        rig.show(empty, step=0)
        rig.wait(lambda: rig.show(image_message(poses["robot"]), step=0) and rig.events)
        assert rig.kinds(1) == [STARTED]


def test_a_camera_that_lights_only_every_second_frame(rig, poses):
    rig.send("gaze/targets", TargetArray(targets=[ball("blue", on_the_table(0.14))]))
    lit, dark = image_message(poses["blue_ball"]), image_message(Picture.new("RGB", (640, 480)))
    for image in [lit, dark] * 16:
        rig.show(image, step=10**9 // 30)
    assert rig.kinds(2) == ["object_look_started", "object_picked"]


@pytest.mark.parametrize("by_name", [False, True])
def test_an_executable_that_is_a_link_finds_the_weights_beside_the_link(tmp_path, by_name):
    """As `colcon build --symlink-install` leaves it."""
    folder, built = tmp_path / "install/lib/prap_gaze", tmp_path / "build/target/release/prap-gaze"
    folder.mkdir(parents=True), built.parent.mkdir(parents=True)
    (folder / "prap-gaze").symlink_to(shutil.copy(BIN / "prap-gaze", built))
    (folder / "openvino").symlink_to(BIN / "openvino")
    (tmp_path / "install/share").symlink_to(BIN.parent.parent / "share")
    environment = {name: value for name, value in os.environ.items() if name != "PRAP_GAZE_PREFIX"}
    if by_name:
        environment |= {"PATH": str(folder), "AMENT_PREFIX_PATH": str(tmp_path / "install")}
    command = ["prap-gaze" if by_name else folder / "prap-gaze", "bench", "--frames", "1"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0 and f"{tmp_path}/install/share" in result.stderr, result.stderr


def test_a_subscriber_that_never_reads_holds_nothing_up(rig, poses):
    program = """
import os, rclpy, signal, sys
from prap_gaze.msg import AttentionEvent, FaceGazeArray
from sensor_msgs.msg import Image
rclpy.init()
node, got = rclpy.create_node("deaf", namespace=sys.argv[1]), []
node.create_subscription(FaceGazeArray, "gaze/faces", id, 1)
node.create_subscription(AttentionEvent, "gaze/events", id, 1)
node.create_subscription(Image, "gaze/debug_image", got.append, 1)
while not got:
    rclpy.spin_once(node)
try:
    os.kill(os.getpid(), signal.SIGSTOP)
finally:
    node.destroy_node()
"""
    robot, away = image_message(poses["robot"]), image_message(poses["away"])
    deaf = subprocess.Popen([sys.executable, "-c", program, rig.node.get_namespace()])
    try:
        rig.wait(lambda: rig.show(robot) and os.waitpid(deaf.pid, os.WNOHANG | os.WUNTRACED)[0])
        rig.show(away, 20)
        memory, events = rig.usage("VmRSS"), len(rig.events)
        for _ in range(10):
            rig.show(robot, 8)
            rig.show(away, 8)
        assert rig.kinds(events + 20)[events:] == [STARTED, ENDED] * 10
        assert rig.usage("VmRSS") < memory + 20_000 and "not sent" not in rig.log()
    finally:
        stop(deaf)


def test_too_many_pixels_or_targets_are_refused_without_the_memory(poses):
    def compressed(picture, kind):
        file = io.BytesIO()
        picture.save(file, kind)
        return CompressedImage(data=array.array("B", file.getvalue()))

    with Rig(PATIENT, "image_transport:=compressed", image_type=CompressedImage) as rig:
        good = compressed(poses["blue_ball"], "jpeg")
        rig.send("gaze/targets", TargetArray(targets=[ball("blue", on_the_table(0.14))]))
        rig.show(good)
        peak = rig.usage("VmHWM")
        rig.publish(compressed(Picture.new("1", (9000, 9000)), "png"))
        rig.wait(lambda: "9000 x 9000 is over 64 megapixels" in rig.log())
        rig.publish(CompressedImage(data=good.data[: len(good.data) // 2]))
        rig.wait(lambda: "cut short" in rig.log(), 5)
        rig.send("gaze/targets", TargetArray(targets=[ball("x", on_the_table(0.0))] * 10_001))
        rig.wait(lambda: "10001 targets are more than the limit of 10000" in rig.log())
        assert rig.show(good, 10).faces[0].target == "blue" and rig.usage("VmHWM") < peak + 30_000


def test_a_raw_image_of_too_many_pixels_is_refused(rig, poses):
    rig.publish(Image(width=10_000, height=6401, encoding="mono8", step=10_000))
    rig.wait(lambda: "10000 x 6401 is over 64 megapixels" in rig.log())
    assert rig.show(image_message(poses["robot"])).faces


@pytest.mark.parametrize(
    ("length", "cause"), [(100_000, "not a whole"), (None, "another program's")]
)
def test_cut_or_foreign_weights_stop_the_start_by_name(tmp_path, length, cause):
    whole, file = (ROOT / "weights/compact.safetensors").read_bytes(), tmp_path / "w.safetensors"
    file.write_bytes(whole[:length].replace(b"prap_gaze_weights", b"some_other_format"))
    command = [BIN / "gaze_node", "--ros-args", "-p", f"model:={file}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and cause in result.stderr and str(file) in result.stderr


def test_a_recording_gives_the_same_events_at_any_rate():
    images = [
        image_message(frame) for frame in video_frames(ROOT / "demo/clip.mp4", (640, 480), 240)
    ]

    ids = set()

    def events(interval):
        with Rig(PATIENT, f"targets_file:={ROOT}/demo/targets.yaml") as rig:
            for image in images:
                due = time.monotonic() + interval
                rig.show(image, step=10**9 // 30)
                rig.spin(due - time.monotonic())
            rig.kinds(4)
            # Each run of the node has other ids.
            for event in rig.events:
                ids.add(event.face_id)
                event.face_id = ""
            return rig.events

    assert events(1 / 30) == events(0) and len(ids) == 2
