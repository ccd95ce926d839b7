"""Starts gaze_node on a camera."""

import json

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

# An argument that is left empty changes nothing, so that params_file can set it.
ARGUMENTS = {
    "image": "The camera's image topic; for several cameras, their topics between commas",
    "camera_info": "Its calibration topic, if that is not beside the image topic",
    "depth": "Its aligned depth topic; for several cameras, one each between commas",
    "image_transport": "raw or compressed",
    "params_file": "A parameter file, such as a copy of config/gaze.yaml",
    "namespace": "The namespace of the node and its topics",
    "use_sim_time": "true to follow /clock",
}
TOPICS = ("image", "camera_info", "depth")


def gaze_node(context: LaunchContext) -> list[Node]:
    given = {name: value for name in ARGUMENTS if (value := context.launch_configurations[name])}
    arguments = ["--params-file", given["params_file"]] if "params_file" in given else []
    for name in ("image_transport", "use_sim_time"):
        if name in given:
            arguments += ["-p", f"gaze_node:{name}:={given[name]}"]
    if "," in given.get("image", ""):
        for name in ("image", "depth"):
            if name in given:
                arguments += ["-p", f"gaze_node:{name}_topics:={json.dumps(given.pop(name))}"]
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
    declared = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=gaze_node)])
