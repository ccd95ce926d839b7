"""What a real robot does to the node: late tf, bursts of requests, and peers that come and go."""

import os
import signal
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from PIL import Image as Picture
from prap_gaze.action import WaitForPick
from prap_gaze.msg import AttentionArray, TargetArray
from prap_gaze.srv import ResolveTarget
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rig import (
    BIN,
    FRAME_ID,
    HAS_FAST_DDS,
    LATCHED,
    LATER,
    NODE,
    PATIENT,
    ROOT,
    Rig,
    image_message,
    nanoseconds,
)
from scenes import ball, link, on_the_table, saved, stamp
from sensor_msgs.msg import CompressedImage
from tf2_msgs.msg import TFMessage

pytestmark = pytest.mark.usefixtures("ros")
BURST = 100
# A client's own queues must hold the burst too.
DEEP = QoSProfile(depth=BURST)


def all_done(rig, futures):
    rig.wait(lambda: all(future.done() for future in futures), 15)
    return [future.result() for future in futures]


@pytest.mark.parametrize(
    ("service", "name"),
    [(ResolveTarget, "gaze/resolve_target"), (GetParameters, "gaze_node/get_parameters")],
)
def test_every_request_of_a_burst_is_answered(rig, poses, service, name):
    client = rig.node.create_client(service, name, qos_profile=DEEP)
    rig.wait(client.service_is_ready)
    rig.be_known()
    # While the node is busy with an image.
    rig.publish(image_message(poses["robot"]))
    assert all(all_done(rig, [client.call_async(service.Request()) for _ in range(BURST)]))


def test_every_goal_of_a_burst_gets_its_result(rig, poses):
    queues = {f"{part}_service_qos_profile": DEEP for part in ("goal", "result", "cancel")}
    client = ActionClient(rig.node, WaitForPick, "gaze/wait_for_pick", **queues)
    try:
        rig.wait(client.server_is_ready)
        rig.be_known()
        rig.publish(image_message(poses["robot"]))
        goals = all_done(rig, [client.send_goal_async(WaitForPick.Goal()) for _ in range(BURST)])
        results = [goal.get_result_async() for goal in goals]
        all_done(rig, [goal.cancel_goal_async() for goal in goals])
        statuses = [result.status for result in all_done(rig, results)]
        assert statuses == [GoalStatus.STATUS_CANCELED] * BURST
    finally:
        client.destroy()


def test_latched_targets_do_not_come_back_when_another_publisher_leaves(rig, poses):
    attention, image = rig.collect(AttentionArray, "gaze/attention"), image_message(poses["robot"])

    def names():
        rig.show(image)
        rig.sync()
        return [target.name for target in attention[-1].faces[0].targets]

    def publish(name, qos):
        publisher = rig.node.create_publisher(TargetArray, "gaze/targets", qos)
        targets = TargetArray(targets=[ball(name, on_the_table(0.14))])
        if qos is LATCHED:
            publisher.publish(targets)
            rig.wait(lambda: names() == [name], 10)
        else:
            rig.repeat(lambda: publisher.publish(targets), lambda: names() == [name])
        # The node looks at the publishers five times a second.
        rig.spin(1)
        return publisher

    publish("old", LATCHED)
    rig.node.destroy_publisher(publish("new", 1))
    rig.spin(1)
    assert names() == ["new"]
    publish("newest", LATCHED)
    assert names() == ["newest"]


def test_an_old_transform_is_used_with_a_warning(poses):
    with Rig(PATIENT, "output_frame:=odom") as rig:
        image = image_message(poses["robot"])
        rig.send("/tf", TFMessage(transforms=[link("odom", FRAME_ID, rig.stamp + 10**8)]))
        assert rig.show(image, 2).header.frame_id == "odom" and "out of date" not in rig.log()
        assert rig.show(image, 3).header.frame_id == "odom"
        assert f'"odom" to "{FRAME_ID}" is out of date' in rig.status("pipeline").facts["problem"]


def test_tf_keeps_up_when_its_sender_also_sends_large_images(poses):
    """As a bag player does. The robot drives at 1 m/s, so a metre of error is a second of delay."""
    with Rig(PATIENT, "output_frame:=odom") as rig:
        tf, image = rig.advertise(TFMessage, "/tf", 100), image_message(poses["robot"])
        start = rig.stamp
        for _ in range(200):
            for step in (11, 22, 33):
                then = rig.stamp + step * 10**6
                time.sleep(0.011)
                moved = link("odom", FRAME_ID, then, x=(then - start) / 1e9)
                tf.publish(TFMessage(transforms=[moved]))
            rig.publish(image, 33 * 10**6)
            rig.spin(0.001)
        rig.sync()
        errors = [
            abs(message.faces[0].origin.x - (nanoseconds(message) - start) / 1e9)
            for message in rig.faces
            if message.faces
        ]
        assert len(errors) > 20 and np.percentile(errors, 95) < 0.1


def test_tf_from_a_best_effort_publisher_is_heard(poses):
    with Rig(PATIENT, "output_frame:=odom") as rig:
        fast = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        tf, image = rig.advertise(TFMessage, "/tf", fast), image_message(poses["robot"])
        message = TFMessage(transforms=[link("odom", FRAME_ID, rig.stamp, x=5.0)])
        rig.repeat(
            lambda: tf.publish(message), lambda: rig.show(image, step=1).header.frame_id == "odom"
        )
        assert rig.faces[-1].faces[0].origin.x == pytest.approx(5, abs=0.05)


def test_compressed_depth_gives_the_distance_and_damaged_depth_a_warning(poses):
    topic = "camera/depth/compressedDepth"
    with Rig(PATIENT, f"depth:={topic}", launch=True) as rig:

        def distance(data):
            depth = CompressedImage(format="16UC1; compressedDepth png", data=data)
            depth.header.stamp = stamp(rig.stamp + LATER)
            rig.send(topic, depth)
            return rig.anew(image_message(poses["robot"]))[0].origin.z

        png = saved(Picture.fromarray(np.full((48, 64), 1500, np.uint16)), "png")
        assert distance(struct.pack("<iff", 0, 0, 0) + png) == pytest.approx(1.5, rel=0.02)
        assert distance(b"short") == pytest.approx(0.75, rel=0.1)
        rig.wait(lambda: "depth is ignored: the compressed depth is cut short" in rig.log())


def test_the_thread_that_runs_the_network_is_the_one_that_loaded_it(rig):
    """A GPU's warm-up is part of loading, and holds only for its thread."""
    threads = Path(f"/proc/{rig.pid}/task").iterdir()
    workers = [thread for thread in threads if (thread / "comm").read_text() == "pipeline\n"]
    bytes_read = max(int((thread / "io").read_text().split()[1]) for thread in workers)
    assert bytes_read >= (ROOT / "weights/compact.safetensors").stat().st_size


@pytest.mark.parametrize("end", [signal.SIGHUP, signal.SIGKILL])
def test_the_demos_node_ends_with_the_demo(tmp_path, end):
    command = [BIN / "gaze_demo", ROOT / "demo/clip.mp4", "--output", tmp_path / "demo.mp4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as demo:
        assert any(b"listening to" in line for line in demo.stdout)
        node = int(Path(f"/proc/{demo.pid}/task/{demo.pid}/children").read_text())
        demo.send_signal(end)
        try:
            # The node shares the demo's output, which closes when both have ended.
            demo.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            os.kill(node, signal.SIGINT)
            pytest.fail("the node lives on")


@pytest.mark.skipif(not HAS_FAST_DDS, reason="the profile is for Fast DDS")
def test_the_profile_for_drivers_enlarges_shared_memory_and_opens_no_socket():
    def sockets_and_memory(profile):
        with Rig(program=["env", f"FASTRTPS_DEFAULT_PROFILES_FILE={profile}", NODE]) as rig:
            own = {os.readlink(file) for file in Path(f"/proc/{rig.pid}/fd").iterdir()}
            rows = [row.split() for row in Path("/proc/net/udp").read_text().splitlines()]
            hosts = [row[1].split(":")[0] for row in rows if f"socket:[{row[9]}]" in own]
            shared = [Path(file.removesuffix("_el")) for file in own if "/shm/fastrtps" in file]
            return sorted(hosts), max(file.stat().st_size for file in shared)

    usual, _ = sockets_and_memory(ROOT / "config/fastdds_node.xml")
    sockets, memory = sockets_and_memory(ROOT / "config/fastdds_images.xml")
    assert usual and sockets == usual and memory >= 64 << 20


def test_cmake_accepts_a_python_generator_without_include_paths(tmp_path):
    """As a stock ROS has it."""
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.20)
        project(stock NONE)
        add_library(stock__rosidl_generator_py INTERFACE)
        include({ROOT}/cmake/python_includes.cmake)
        file(GENERATE OUTPUT paths CONTENT
          "$<TARGET_PROPERTY:stock__rosidl_generator_py,INTERFACE_INCLUDE_DIRECTORIES>")
        """
    )
    subprocess.run(["cmake", "-S", tmp_path, "-B", tmp_path / "build"], check=True)
    assert (tmp_path / "build/paths").read_text() == ""
