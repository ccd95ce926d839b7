"""The command that starts the node through launch/gaze.launch.py.

Where ROS has no `ros2` command, this module plays the part of launch: it runs the file's own code
and turns the `Node` that results into a command line.
"""

import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

HAS_ROS2 = shutil.which("ros2") is not None
FILE = Path(__file__).resolve().parent.parent / "launch/gaze.launch.py"


def launch_command(program: Path, arguments: dict[str, str], log: Path) -> list[str]:
    if HAS_ROS2:
        # The node writes its log itself, because launch would pass the lines on a moment late.
        arguments = arguments | {"launch-prefix": f"""sh -c 'exec "$@" 2>>"$0"' {log}"""}
        words = [f"{name}:={value}" for name, value in arguments.items()]
        return ["ros2", "launch", "--noninteractive", "prap_gaze", FILE.name, *words]
    node = play_launch(dict(arguments))
    remappings = [*node.remappings, *[("__ns", node.namespace)] * bool(node.namespace)]
    rules = [word for old, new in remappings for word in ("-r", f"{old}:={new}")]
    return [str(program), "--ros-args", *rules, *node.ros_arguments]


def play_launch(configurations: dict[str, str]) -> Any:
    """Returns the node's keywords, and leaves in `configurations` what later files would see."""
    nodes = []

    def run(actions: list[Any], scope: dict[str, str]) -> None:
        for action in actions:
            action(scope)

    def declare(name: str, default_value: str, description: str) -> Any:
        return lambda scope: scope.setdefault(name, default_value)

    def group(actions: list[Any], scoped: bool = True) -> Any:
        return lambda scope: run(actions, dict(scope) if scoped else scope)

    def opaque(function: Any, args: Any = ()) -> Any:
        return lambda scope: nodes.extend(
            function(SimpleNamespace(launch_configurations=scope), *args)
        )

    modules = {
        "launch": SimpleNamespace(LaunchContext=object, LaunchDescription=list),
        "launch.actions": SimpleNamespace(
            DeclareLaunchArgument=declare, GroupAction=group, OpaqueFunction=opaque
        ),
        "launch_ros.actions": SimpleNamespace(Node=SimpleNamespace),
    }
    with mock.patch.dict(sys.modules, modules):
        run(runpy.run_path(str(FILE))["generate_launch_description"](), configurations)
    [node] = nodes
    return node
