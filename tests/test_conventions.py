"""What every ROS node is expected to do: parameters, logs, diagnostics, time, names and QoS."""

import subprocess

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from prap_gaze.msg import FaceGazeArray
from rcl_interfaces.msg import Log, ParameterEvent
from rcl_interfaces.srv import (
    DescribeParameters,
    GetParameters,
    ListParameters,
    SetParametersAtomically,
)
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rig import (
    BIN,
    ENDED,
    HAS_FAST_DDS,
    LATCHED,
    PATIENT,
    ROOT,
    STARTED,
    Rig,
    image_message,
    nanoseconds,
)
from rosgraph_msgs.msg import Clock
from scenes import stamp
from sensor_msgs.msg import CompressedImage, Image

pytestmark = pytest.mark.usefixtures("ros")


def values(rig, *names):
    answer = rig.call(GetParameters, "gaze_node/get_parameters", names=names)
    return [parameter_value_to_python(value) for value in answer.values]


def test_the_node_its_help_and_its_file_have_the_same_parameters(rig, cli):
    in_file = yaml.safe_load((ROOT / "config/gaze.yaml").read_text())["/**"]["ros__parameters"]
    names = rig.call(ListParameters, "gaze_node/list_parameters").result.names
    expected = in_file | {"use_sim_time": False, "camera_timeout": 60, "pictures.detect": False}
    assert dict(zip(names, values(rig, *names), strict=True)) == expected
    helps = [
        subprocess.check_output([BIN / "gaze_node", "--help"], text=True),
        cli("analyze", "--help").stdout,
    ]
    for known in rig.call(
        DescribeParameters, "gaze_node/describe_parameters", names=list(in_file)
    ).descriptors:
        ranges = [f"from {r.from_value:g} to {r.to_value:g}" for r in known.floating_point_range]
        allowed = "".join(ranges) + known.additional_constraints + "; at start" * known.read_only
        assert all(f"({allowed})\n      {known.description}\n" in text for text in helps), known
    under = rig.call(
        ListParameters, "gaze_node/list_parameters", prefixes=["distance"], depth=1
    ).result
    assert (under.names, under.prefixes) == (["distance.min", "distance.max"], ["distance"])


def test_an_atomic_change_is_judged_whole_and_announced(rig):
    events = rig.collect(ParameterEvent, "/parameter_events")

    def change(low, high):
        both = [Parameter("distance.min", value=low), Parameter("distance.max", value=high)]
        request = [parameter.to_parameter_msg() for parameter in both]
        return rig.call(
            SetParametersAtomically, "gaze_node/set_parameters_atomically", parameters=request
        ).result

    assert "less than" in change(3, 2).reason and values(rig, "distance.min") == [0.2]
    assert change(5, 6).successful and values(rig, "distance.min", "distance.max") == [5, 6]
    rig.wait(lambda: any(event.node.endswith("/gaze_node") for event in events))
    [event] = [event for event in events if event.node.endswith("/gaze_node")]
    assert [change.value.double_value for change in event.changed_parameters] == [5, 6]


def test_a_parameter_file_with_wildcards_and_a_misspelt_name_on_rosout(tmp_path):
    sections = {"/**/gaze_node": {"robot": {"dwell": 2, "dwel": 3}}, "/other": {"pick.dwell": 9.0}}
    file = tmp_path / "robot.yaml"
    file.write_text(yaml.dump({key: {"ros__parameters": part} for key, part in sections.items()}))
    with Rig(arguments=["--params-file", str(file)]) as rig:
        assert values(rig, "robot.dwell", "pick.dwell") == [2, 0.8]
        logs = rig.collect(Log, "/rosout", LATCHED)
        rig.wait(lambda: any("listening" in log.msg for log in logs))
        [warning] = [log for log in logs if "the nearest is robot.dwell" in log.msg]
        assert (warning.level, warning.name) == (30, rig.node.get_namespace()[1:] + ".gaze_node")


@pytest.mark.parametrize(
    "words", [["--ros-args", "--params-file", "gone.yaml"], ["--ros-args", "-p", "x"], ["--fov"]]
)
def test_wrong_arguments_have_status_2(words):
    result = subprocess.run([BIN / "gaze_node", *words], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2 and words[-1] in result.stderr and "panicked" not in result.stderr


def test_diagnostics_tell_rate_latency_drops_and_device(rig, poses):
    image = image_message(poses["robot"])
    assert rig.status().level != DiagnosticStatus.OK
    first = len(rig.faces), rig.status(during=lambda: rig.show(image)), len(rig.faces)
    status = rig.status(during=lambda: rig.show(image))
    assert status.level == DiagnosticStatus.OK and status.facts["dropped_frames"] in ("0", "1")
    assert float(status.facts["rate_hz"]) == pytest.approx(len(rig.faces) - first[2], rel=0.35)
    assert 0 < float(status.facts["latency_ms"]) <= float(status.facts["max_latency_ms"])
    assert rig.status("pipeline").facts["device"] in ("cpu", "cuda:0")


def test_pausing_ends_the_looks_and_lets_go_of_the_camera(rig, poses):
    image = image_message(poses["robot"])
    rig.show(image, 5)
    assert rig.set_parameter("paused", True).successful
    assert rig.kinds(2) == [STARTED, ENDED] and not rig.looked_at[-1].data
    rig.repeat(lambda: rig.publish(image), until=lambda: not rig.images.get_subscription_count())
    assert rig.status().message == "paused" and len(rig.faces) == 5
    assert rig.set_parameter("paused", False).successful
    rig.repeat(lambda: rig.publish(image), until=lambda: rig.looked_at[-1].data)


def test_simulated_time_decides_when_the_camera_has_stalled(poses):
    with Rig("use_sim_time:=true", "camera_timeout:=0.2") as rig:
        for rig.stamp in (500 * 10**9, 100 * 10**9):
            rig.send("/clock", Clock(clock=stamp(rig.stamp)))
            rig.show(image_message(poses["robot"]), 5)
            # Three time-outs pass on the wall clock, and none on the simulated one.
            rig.spin(0.6)
            rig.sync()
            assert rig.looked_at[-1].data and nanoseconds(rig.faces[-1]) == rig.stamp
            # Forward, and then back as a looping bag does.
            rig.send(
                "/clock", Clock(clock=stamp(rig.stamp + 10**9 if len(rig.events) == 1 else 10**9))
            )
            rig.wait(lambda: not rig.looked_at[-1].data, 5)
        assert rig.kinds(4) == [STARTED, ENDED] * 2


def test_remapping_and_qos_settings(poses):
    settings = ["qos.input_reliability:=best_effort", "qos.output_reliability:=best_effort"]
    with Rig(PATIENT, *settings, arguments=["-r", "gaze/faces:=eyes"], name="head") as rig:
        faces = rig.collect(FaceGazeArray, "eyes", qos_profile_sensor_data)
        small = image_message(poses["robot"].resize((320, 240)).convert("L"))
        rig.repeat(lambda: rig.publish(small), until=lambda: faces)
        ends = rig.node.get_subscriptions_info_by_topic(rig.images.topic_name)
        ends += rig.node.get_publishers_info_by_topic(rig.node.resolve_topic_name("eyes"))
        assert [(end.node_name, end.qos_profile.reliability) for end in ends] == [
            ("head", ReliabilityPolicy.BEST_EFFORT)
        ] * 2


@pytest.mark.parametrize(
    ("parameter", "kind", "qos", "cause"),
    [
        (
            "qos.input_reliability:=reliable",
            None,
            qos_profile_sensor_data,
            "its publisher is best effort",
        ),
        ("image_transport:=raw", CompressedImage, 5, "it carries sensor_msgs/msg/CompressedImage"),
        ("image_transport:=compressed", None, 5, "nobody publishes it"),
    ],
)
def test_a_silent_camera_is_explained(parameter, kind, qos, cause):
    topic = "wrong" if kind else "camera/image_raw"
    with Rig(parameter, image_qos=qos, topic=topic, image_type=kind or Image, wait=False) as rig:
        if kind:
            rig.node.create_publisher(kind, "wrong", qos)
        rig.wait(lambda: cause in rig.log())
        status = rig.status(": camera " + rig.log().split("listening to ")[1].split()[0])
        assert status.level == DiagnosticStatus.ERROR and cause in status.message


@pytest.mark.skipif(not HAS_FAST_DDS, reason="the profile is for Fast DDS")
def test_fast_dds_takes_the_packaged_profile_unless_the_user_has_one(monkeypatch, capfd, tmp_path):
    monkeypatch.delenv("FASTRTPS_DEFAULT_PROFILES_FILE", raising=False)
    # Fast DDS reads this file too, and complains of a name that it has met before.
    twin = (ROOT / "config/fastdds_node.xml").read_text()
    (tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml").write_text(twin)

    def complaints(*settings):
        with Rig(program=["env", *settings, BIN / "gaze_node"]) as rig:
            return capfd.readouterr().out + rig.log()

    assert "XMLPARSER" not in complaints()
    assert "prap_gaze_reader" in complaints("-C", tmp_path)
    own = f"FASTRTPS_DEFAULT_PROFILES_FILE={ROOT}/config/fastdds_images.xml"
    assert "XMLPARSER" not in complaints("-C", tmp_path, own)
