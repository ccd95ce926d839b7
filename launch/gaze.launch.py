"""Starts gaze_node on a camera. Each of the node's parameters is a launch argument too."""

import json
import re
import subprocess
from pathlib import Path

from ament_index_python import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node

TOPICS = {
    "image": "The camera's image topic; for several cameras, their topics between commas",
    "camera_info": "Its calibration topic, if that is not beside the image topic",
    "depth": "Its aligned depth topic; for several cameras, one each between commas",
}
OTHERS = {
    "params_file": "A parameter file, such as a copy of config/gaze.yaml",
    "namespace": "The namespace of the node and its topics",
}


def node_parameters() -> dict[str, str]:
    """Names and descriptions, from the node's own help."""
    node = Path(get_package_prefix("prap_gaze"), "lib/prap_gaze/gaze_node")
    text = subprocess.check_output([node, "--help"], text=True)
    entries = re.findall(r"^  (\S+) = (.+)\n +(.+)$", text, re.MULTILINE)
    described = {name: f"{about}. The node's default: {terms}" for name, terms, about in entries}
    return described | {"use_sim_time": "true to follow /clock"}


def gaze_node(context: LaunchContext, parameters: dict[str, str]) -> list[Node]:
    # An empty argument changes nothing, so that params_file can set the parameter.
    given = {name: value for name, value in context.launch_configurations.items() if value}
    if "," in given.get("image", ""):
        given |= {f"{name}_topics": given.pop(name) for name in ("image", "depth") if name in given}
    arguments = ["--params-file", given["params_file"]] if "params_file" in given else []
    # Whole groups are passed on: robot.parts has no fixed names, and the node reports a typo.
    groups = tuple(name.split(".")[0] + "." for name in parameters if "." in name)
    for name, value in given.items():
        if name in parameters or name.startswith(groups):
            # In quotes, or ROS would read a frame named 1 or y as a number or a truth value.
            text = value if value.startswith("[") else json.dumps(value, ensure_ascii=False)
            arguments += ["-p", f"gaze_node:{name}:={text}"]
    node = Node(
        package="prap_gaze",
        executable="gaze_node",
        namespace=given.get("namespace"),
        remappings=[(name, given[name]) for name in TOPICS if name in given],
        ros_arguments=arguments,
        output="screen",
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    parameters = node_parameters()
    declared = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (TOPICS | OTHERS | parameters).items()
    ]
    start = OpaqueFunction(function=gaze_node, args=[parameters])
    # The group keeps the empty defaults from launch files that are included later.
    return LaunchDescription([GroupAction([*declared, start], scoped=True)])
