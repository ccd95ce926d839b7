"""The launch file, and the parameters as `ros2 param` uses them."""

import os
import re
import subprocess

import pytest
import yaml
from launcher import FILE, HAS_ROS2, play_launch
from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import ListParameters, SetParameters
from rclpy.parameter import Parameter
from rig import PATIENT, ROOT, Rig
from test_conventions import values

pytestmark = pytest.mark.usefixtures("ros")
needs_ros2 = pytest.mark.skipif(not HAS_ROS2, reason="this ROS has no ros2 command")
DEFAULTS = yaml.safe_load((ROOT / "config/gaze.yaml").read_text())["/**"]["ros__parameters"]


def dump(rig):
    names = rig.call(ListParameters, "gaze_node/list_parameters").result.names
    return dict(sorted(zip(names, values(rig, *names), strict=True)))


def ros2(*words):
    result = subprocess.run(["ros2", *map(str, words)], capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    return result


def test_every_parameter_is_a_launch_argument(tmp_path):
    wanted = {name: value * 0.9 for name, value in DEFAULTS.items() if isinstance(value, float)}
    wanted |= {name: not value for name, value in DEFAULTS.items() if isinstance(value, bool)}
    wanted |= {
        "image_topics": ["left", "right"],
        "depth_topics": ["near"],
        "image_transport": "compressed",
        "qos.input_reliability": "reliable",
        "qos.output_reliability": "best_effort",
        "targets_file": f"{ROOT}/demo/targets.yaml",
        "fixed_frame": "1",
        "output_frame": "y",
        "calibration_dir": f"{tmp_path}/Zoë's: #1",
        "device": "cpu",
        "model": f"{ROOT}/weights/compact.safetensors",
    }
    assert wanted.keys() == DEFAULTS.keys()
    part = {"frame": "on", "position": [0.0, 0.5, 0.0], "radius": 0.1, "size": [0.0] * 3}
    wanted |= {f"robot.parts.head.{field}": value for field, value in part.items()}
    wanted["use_sim_time"] = True
    with Rig(*(f"{k}:={value}" for k, value in wanted.items()), launch=True, wait=False) as rig:
        assert dump(rig) == wanted


def test_an_argument_wins_over_the_file_and_a_typo_is_reported(tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text("/**: {ros__parameters: {robot.dwell: 2.0, pick.dwell: 3.0}}")
    given = [f"params_file:={file}", "robot.dwell:=1", "pick.dwel:=4", "image:=/a,/b", "depth:=/c"]
    with Rig(*given, launch=True, wait=False) as rig:
        assert values(rig, "robot.dwell", "pick.dwell") == [1, 3]
        assert values(rig, "image_topics", "depth_topics") == [["/a", "/b"], ["/c"]]
        rig.wait(lambda: "the nearest is pick.dwell" in rig.log())


def test_the_launch_file_leaves_no_default_behind():
    configurations = {"image": "/camera"}
    assert play_launch(configurations).remappings == [("image", "/camera")]
    assert configurations == {"image": "/camera"}


@needs_ros2
def test_a_launch_file_that_is_included_next_keeps_its_own_defaults(tmp_path):
    names = ("use_sim_time", "params_file", "namespace", "model")
    (tmp_path / "robot.launch.xml").write_text(
        f'<launch><include file="{FILE}"><arg name="device" value="none"/></include>'
        + "".join(f'<arg name="{name}" default="own"/>' for name in names)
        + f'<executable cmd="echo {" ".join(f"$(var {name})" for name in names)}" output="screen"/>'
        + "</launch>"
    )
    # The wrong device ends the node, and with it the launch.
    printed = ros2("launch", tmp_path / "robot.launch.xml").stdout
    assert "own own own own" in printed and 'device is "none"' in printed


@needs_ros2
def test_show_args_lists_every_parameter():
    listed = ros2("launch", "prap_gaze", FILE.name, "--show-args").stdout
    assert [name for name in DEFAULTS if f"'{name}':" not in listed] == []


def test_a_dump_loads_but_a_changed_start_value_is_refused():
    near = ["distance.min:=0.1", "distance.max:=0.15", "robot.parts.a.size:=[1, 1, 1]"]
    with Rig(*near) as rig:
        dumped = dump(rig)
    with Rig("robot.parts.a.radius:=1") as rig:

        def load(parameters):
            request = [Parameter(k, value=v).to_parameter_msg() for k, v in parameters.items()]
            answer = rig.call(SetParameters, "gaze_node/set_parameters", parameters=request)
            return [result.reason for result in answer.results if not result.successful]

        assert load(dumped) == [] and dump(rig) == dumped
        assert load({"device": "cpu", "pick.dwell": 2.0, "use_sim_time": True}) == [
            f"{name} can only be set when the node starts" for name in ("device", "use_sim_time")
        ]
        assert dump(rig) == dumped | {"pick.dwell": 2.0}


def test_a_misspelt_part_is_reported_and_can_be_removed():
    with Rig(PATIENT, "robot.parts.head.frame:=head", "robot.parts.head.radius:=0.1") as rig:
        before, events = dump(rig), rig.collect(ParameterEvent, "/parameter_events")
        assert rig.set_parameter("robot.parts.haed.radius", 0.2).successful
        rig.wait(lambda: "part haed has no frame or position" in rig.log())
        assert rig.set_parameter("robot.parts.haed.radius", None).successful
        assert "cannot be deleted" in rig.set_parameter("model", None).reason
        assert dump(rig) == before and "part head has no" not in rig.log()

        rig.wait(lambda: any(event.deleted_parameters for event in events))
        added, removed = [event for event in events if event.node.endswith("/gaze_node")]
        assert len(added.new_parameters) == 4 and added.new_parameters == removed.deleted_parameters


@needs_ros2
def test_ros2_param_dumps_loads_and_deletes(tmp_path):
    file = tmp_path / "dump.yaml"
    with Rig("robot.parts.head.radius:=0.1") as rig:
        node, before = f"{rig.node.get_namespace()}/gaze_node", dump(rig)

        def param(verb, *words):
            return ros2("param", verb, "--no-daemon", "--spin-time", 3, node, *words)

        dumped = param("dump").stdout
        param("delete", "robot.parts.head.radius")
        assert dump(rig) != before
        # Humble's `ros2 param load` crashes on an empty string, before it asks any node.
        is_humble = os.environ["ROS_DISTRO"] == "humble"
        file.write_text(re.sub(r".*: ''\n", "", dumped) if is_humble else dumped)
        assert "failed" not in param("load", file).stderr and dump(rig) == before
    file.write_text(dumped.replace(node, "/**"))
    with Rig(f"params_file:={file}") as rig:
        assert dump(rig) == before
