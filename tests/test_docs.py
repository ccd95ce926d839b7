"""Carries out the commands that the README and docs/ print, or else checks their options.

A command of an unknown kind fails: add it to `Robot` or to `NOT_RUN`. pytest's -rP lists what was
not run, and why.
"""

import contextlib
import functools
import importlib
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from prap_gaze.msg import AttentionArray, TargetArray
from printed import commands
from rig import BIN, PATIENT, ROOT, Goal, Rig, image_message
from scenes import ball, on_the_table
from test_bags import FRAME, START, record

pytestmark = pytest.mark.usefixtures("ros")
PAGES = {
    str(path.relative_to(ROOT)): printed
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if (printed := list(commands(path.read_text())))
}
# The objects that the pages may name, by their place along the table. The head looks at the cup.
OBJECTS = {"cup": 0.14, "plate": -0.14, "mug": -0.3}

# Each kind of command that is not run: why, and the command or the files that know its options.
NOT_RUN = {
    r"\./run demo": ("test_node.py runs the demo", [BIN / "gaze_demo"]),
    r"\./run test": ("it is this", [sys.executable, "-m", "pytest"]),
    r"\./run (lint|gpu-kit)": ("it builds", "run"),
    r"\./run cargo (\w+)|cargo (\w+)": ("it builds", ["cargo", "{}"]),
    r"\./run node": ("the other tests start the node", [BIN / "gaze_node"]),
    r"\./run benchmark": ("it takes minutes", [sys.executable, "benchmarks/node_rate.py"]),
    r"\./run soak": ("it takes minutes", [sys.executable, "benchmarks/soak.py"]),
    r"\./run python (benchmarks/\S+)": ("it takes minutes", [sys.executable, "{}"]),
    r"\./run python (examples/\S+)": ("test_planner.py runs the examples", "{}"),
    r"prap-gaze (train|pack) (?:MATERIAL|FAIRFACE)": (
        "it takes an hour",
        [BIN / "prap-gaze", "{}"],
    ),
    r"(scripts/gpu\.sh) (?:check|train)": ("it needs a GPU", "{}"),
    r"ros2 launch prap_gaze (\S+)": ("there is no launch package here", "launch/{}"),
    r"colcon (\w+)": ("it builds", ["colcon", "{}"]),
    r"(?:python3 -m )?pip install": ("it needs the network", ["pip", "install"]),
    r"rosdep install": ("it needs the network", ["rosdep"]),
    r"git clone": ("it needs the network", ["git", "clone", "-h"]),
    r"cd|export|source": ("it only sets the shell up", None),
}
# The launch file takes each of these too.
PARAMETERS = json.dumps(yaml.safe_load((ROOT / "config/gaze.yaml").read_text()))
# A robot's colcon has these options from an extension that is not installed here.
COLCON_EXTENSIONS = "--packages-select --packages-up-to"

# What stands in for a synopsis's placeholder: after an option or a subcommand, or else anywhere.
PLACEHOLDERS = {
    "--targets FILE": "targets.yaml",
    "--output FILE": "output.jsonl",
    "--render FILE": "render.mp4",
    "--predictions FILE": "predictions.txt",
    "--output FOLDER": "report",
    "--plots FOLDER": "plots",
    "--frames N": "3",
    "--split NAME": "test",
    "--people A,B": "ann,bo",
    "calibrate NAME": "guest",
    "INPUT": "clip.mp4",
    "FILE": "clip.mp4",
    "DATASET": "labelled",
    "TARGET": "cup",
    "START": "0",
    "END": "1",
}


@functools.cache
def help_of(*command):
    """None if the program is not on this machine."""
    if not shutil.which(command[0]):
        return None
    path = os.pathsep.join([str(ROOT / "tests"), os.environ["PYTHONPATH"]])
    settings = {"cwd": ROOT, "env": os.environ | {"PYTHONPATH": path}, "timeout": 120}
    result = subprocess.run([*command, "--help"], capture_output=True, text=True, **settings)
    text = result.stdout + result.stderr
    assert "usage" in text.lower(), text
    return text + COLCON_EXTENSIONS * (command[0] == "colcon")


def assert_options_are_in(text, words):
    if "--ros-args" in words:
        words = words[: words.index("--ros-args")]
    for word in words:
        if option := re.match(r"\[?(--[\w-]+)", word):
            assert re.search(rf"{option[1]}(?![\w-])", text), f"there is no {option[1]}"
        elif argument := re.match(r"([\w.]+):=", word):
            assert f'"{argument[1]}"' in text, f"there is no launch argument {argument[1]}"
        elif variable := re.match(r"-D(PRAP\w+)", word):
            assert variable[1] in (ROOT / "cmake/cargo.cmake").read_text(), f"there is no {word}"


def check_without_running(words):
    """Returns why the command is not run, or None if it has to be."""
    for pattern, (reason, reference) in NOT_RUN.items():
        if match := re.match(rf"(?:{pattern})(?: |$)", " ".join(words)):
            name = match[match.lastindex or 0]
            if isinstance(reference, str):
                text = (ROOT / reference.format(name)).read_text()
                assert_options_are_in(text + PARAMETERS * reference.startswith("launch"), words)
            elif reference and (text := help_of(*(str(x).format(name) for x in reference))):
                assert_options_are_in(text, words)
            return reason
    return None


def filled_in(words):
    """A synopsis as a command, with each optional part for which there is a stand-in."""
    filled = []
    for optional, word in re.findall(r"\[(.*?)\]\.*|(\S+)", shlex.join(words).replace("'", "")):
        part = (optional or word.removesuffix("...")).split()
        for index, word in enumerate(part):
            before = [*filled, *part[:index]][-1:]
            part[index] = PLACEHOLDERS.get(" ".join([*before, word]), PLACEHOLDERS.get(word, word))
        if not (optional and any(word.isupper() for word in part)):
            filled += part
    return filled


class Files:
    """A folder in which `prap-gaze` finds a small stand-in for each file that a command reads."""

    def __init__(self, folder, picture):
        self.folder, self.picture = folder, picture

    def make(self, path):
        if path.name == "labelled":
            path.mkdir()
            self.make(path / "still.png")
            rows = [f"still.png,test,{person},-27,-24\n" for person in ("ann", "bo")]
            (path / "labels.csv").write_text(
                "file,split,person,pitch_deg,yaw_deg\n" + "".join(rows)
            )
        elif path.suffix in (".png", ".jpg"):
            self.picture.save(path)
        elif path.suffix == ".mp4":
            self.make(still := path.with_suffix(".still.png"))
            loop = ["-loop", "1", "-framerate", "10", "-i", still, "-t", "1.5"]
            subprocess.run(["ffmpeg", "-v", "error", *loop, path], check=True)
        elif path.suffix == ".mcap":
            frame = {"/camera/image_raw": image_message(self.picture.convert("L"))}
            # Two images a second, stamped from 1 s to 21 s as in a simulation.
            frames = [{} if index % 15 else frame for index in range(20 * 30)]
            record(path, frames, first=30 - START // FRAME)
        elif path.name == "targets.yaml":
            places = {name: on_the_table(x) for name, x in OBJECTS.items()}
            targets = [
                {"name": name, "position": [at.x, at.y, at.z], "radius": 0.03}
                for name, at in places.items()
            ]
            path.write_text(yaml.dump({"targets": targets}))

    def run(self, words):
        assert_options_are_in(help_of(str(BIN / words[0]), words[1]), words)
        words = filled_in(words[: words.index(">")] if ">" in words else words)
        for before, word in itertools.pairwise(words):
            if word.startswith(("demo/", "config/")):
                shutil.copytree(
                    ROOT / Path(word).parent, self.folder / Path(word).parent, dirs_exist_ok=True
                )
            elif before not in ("--output", "--render") and not (self.folder / word).exists():
                self.make(self.folder / word)
        settings = {"cwd": self.folder, "env": os.environ | {"ROS_HOME": str(self.folder)}}
        command = [BIN / words[0], *words[1:]]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600, **settings)
        assert result.returncode == 0, f"{shlex.join(words)}\n{result.stderr}"


def interface(name):
    """The class of `package/msg/Name`, `package/srv/Name` or `package/action/Name`."""
    *module, kind = name.split("/")
    return getattr(importlib.import_module(".".join(module)), kind)


def fields_of(kind, given):
    """The arguments for a message's class, from its YAML as `ros2` reads it."""

    def convert(type_name, value):
        if element := re.fullmatch(r"sequence<(.+)>|(.+)\[\d+\]", type_name):
            return [convert(element[1] or element[2], item) for item in value]
        if "/" in type_name:
            inner = interface(type_name.replace("/", "/msg/"))
            return inner(**fields_of(inner, value))
        wanted = {"float": float, "double": float, "string": str, "boolean": bool}.get(
            type_name, int
        )
        assert type(value) is wanted or (wanted, type(value)) == (float, int), (type_name, value)
        return wanted(value)

    types = kind.get_fields_and_field_types()
    return {name: convert(types[name], value) for name, value in given.items()}


class Robot:
    """Does what `ros2` would, to a node in front of which somebody looks at the cup."""

    def __init__(self, rig, poses):
        self.rig, self.images = rig, {name: image_message(pose) for name, pose in poses.items()}
        # As a live camera's, so that no stamp that a page prints fits by chance.
        rig.stamp = time.time_ns() - 600 * 10**9

    def run(self, words):
        verb, [name, *rest] = "_".join(words[1:3]), [x for x in words[3:] if x != "--once"]
        assert hasattr(self, verb), "this test does not know the verb"
        balls = [ball(name, on_the_table(x)) for name, x in OBJECTS.items()]
        self.rig.send("gaze/targets", TargetArray(targets=balls))
        self.look()
        # The rig's node is in a namespace of its own.
        getattr(self, verb)(re.sub("^/gaze", "gaze", name), *rest)

    def look(self):
        self.rig.show(self.images["robot"], 6)
        return self.rig.show(self.images["blue_ball"], 14)

    def service_call(self, name, type_name, text="{}"):
        service = interface(type_name)
        answer = self.rig.call(service, name, **fields_of(service.Request, yaml.safe_load(text)))
        assert (
            answer.success if hasattr(answer, "success") else answer.outcome == answer.RESOLVED
        ), answer

    def action_send_goal(self, name, type_name, text):
        action = interface(type_name)
        goal = Goal(self.rig, action, name, **fields_of(action.Goal, yaml.safe_load(text)))
        goal.result(self.images["blue_ball"])

    def topic_pub(self, name, type_name, text):
        kind = interface(type_name)
        message = kind(**fields_of(kind, yaml.safe_load(text)))
        attention = self.rig.collect(AttentionArray, "gaze/attention")
        self.rig.send("gaze/targets", TargetArray())
        self.rig.send(name, message)
        self.look()
        self.rig.sync()
        known = {target.name for target in attention[-1].faces[0].targets}
        assert known and known == {x.name for x in message.targets if not x.surface}, self.rig.log()

    def topic_echo(self, name):
        publishers = self.rig.node.get_publishers_info_by_topic(
            self.rig.node.resolve_topic_name(name)
        )
        assert publishers, "nobody publishes it"
        messages = self.rig.collect(interface(publishers[0].topic_type), name)
        self.rig.wait(lambda: self.look() and messages)

    def param_set(self, node, name, text):
        assert node == "gaze_node"
        result = self.rig.set_parameter(name, yaml.safe_load(text))
        assert result.successful, result.reason

    def param_delete(self, node, name):
        self.param_set(node, name, "null")


@pytest.fixture
def carry_out(poses, tmp_path):
    """Takes one command after another, as a reader would in one folder and with one node."""
    files = Files(tmp_path, poses["blue_ball"])
    with contextlib.ExitStack() as stack:

        @functools.cache
        def robot():
            return Robot(stack.enter_context(Rig(PATIENT, f"calibration_dir:={tmp_path}")), poses)

        def carry_out(words):
            if words[0] == "./run":
                assert f"./run {words[1]} " in (ROOT / "run").read_text(), "./run does not know it"
            for prefix in (["./run"], ["ros2", "run", "prap_gaze"]):
                if words[: len(prefix) + 1] == [*prefix, "prap-gaze"]:
                    words = words[len(prefix) :]
            if reason := check_without_running(words):
                print(f"not run, because {reason}: {shlex.join(words)}")
            elif words[0] == "prap-gaze":
                files.run(words)
            else:
                assert words[0] == "ros2", "this test does not know the command"
                robot().run(words)

        yield carry_out


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page_work(page, carry_out):
    for words in PAGES[page]:
        try:
            carry_out(words)
        except Exception as error:
            error.add_note(f"{page} prints: {' '.join(words)}")
            raise


def test_commands_are_found_in_every_kind_of_block():
    page = (
        "Text\n\n    ./run demo  # plays\n    cd a && ros2 x \\\n      '{a: 1}'\n\n"
        "    image → faces\n\n    prap-gaze bench\n       [--json]\n\n"
        "```yaml\ncd: 1\n\n    git x\n```\n```sh\n# first\nmake\n```\n"
        "```console\n$ git y\ndone\n```\n"
    )
    assert list(commands(page)) == [
        ["./run", "demo"],
        ["cd", "a"],
        ["ros2", "x", "{a: 1}"],
        ["prap-gaze", "bench", "[--json]"],
        ["make"],
        ["git", "y"],
    ]
    assert "README.md" in PAGES


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("make install", "does not know the command"),
        ("./run dance", "does not know it"),
        ("./run soak --minute 1", "no --minute"),
        ("ros2 launch prap_gaze gaze.launch.py imag:=/a", "no launch argument imag"),
        ("prap-gaze analyze INPUT [--calibrations NAME]", "no --calibrations"),
        ("prap-gaze analyze clip.mp4 --fov 0", "from 1 to 170"),
        ("ros2 topic echo /gaze/event", "nobody publishes"),
        (
            "ros2 service call /gaze/resolve_target prap_gaze/srv/ResolveTarget '{end: {sec: 9}}'",
            "refused",
        ),
    ],
)
def test_a_wrong_command_is_noticed(carry_out, command, cause):
    with pytest.raises(AssertionError, match=cause):
        carry_out(shlex.split(command))
