"""A running gaze_node and an rclpy client around it, for the tests and the benchmark."""

import array
import io
import math
import os
import re
import signal
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import rclpy
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray
from launcher import HAS_ROS2, launch_command
from PIL import Image as Picture
from prap_gaze.msg import AttentionEvent, FaceGazeArray
from prap_gaze.srv import ResolveTarget
from rcl_interfaces.srv import ListParameters, SetParameters
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Bool

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ["PRAP_GAZE_PREFIX"], "lib/prap_gaze")
NODE = BIN / "gaze_node"
HAS_FAST_DDS = "fastrtps" in get_rmw_implementation_identifier()
FRAME_ID = "camera_optical"
STARTED, ENDED = "robot_look_started", "robot_look_ended"
SOCIAL = ("face_arrived", "face_left", "engaged", "disengaged")
# A busy test machine must not pass for a stalled camera.
PATIENT = "camera_timeout:=60"
# Nanoseconds after which every face is forgotten.
LATER = 700 * 10**9
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Fast DDS asks for an acknowledgement at once when a publisher's queue is full, and else after 3 s.
ACKED_AT_ONCE = 1


def video_frames(path: Path, size: tuple[int, int], count: int) -> list[Picture.Image]:
    """The first frames of a video, scaled and cropped to a size."""
    width, height = size
    fit = f"scale={width}:{height}:force_original_aspect_ratio=increase,crop={width}:{height}"
    command = ["ffmpeg", "-v", "error", "-i", str(path), "-vf", fit, "-frames:v", str(count)]
    raw = io.BytesIO(
        subprocess.check_output([*command, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"])
    )
    chunks = iter(lambda: raw.read(3 * width * height), b"")
    return [Picture.frombytes("RGB", size, chunk) for chunk in chunks]


def image_message(picture: Picture.Image) -> Image:
    encoding, depth = {"RGB": ("rgb8", 3), "L": ("mono8", 1)}[picture.mode]
    width, height = picture.size
    data = array.array("B", picture.tobytes())
    return Image(width=width, height=height, encoding=encoding, step=depth * width, data=data)


def camera_info(size: tuple[int, int], fov_deg: float) -> CameraInfo:
    width, height = size
    focal = width / 2 / math.tan(math.radians(fov_deg / 2))
    k = [focal, 0.0, (width - 1) / 2, 0.0, focal, (height - 1) / 2, 0.0, 0.0, 1.0]
    return CameraInfo(width=width, height=height, k=k, distortion_model="plumb_bob")


def nanoseconds(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def vector(xyz: Any) -> Any:
    return np.array([xyz.x, xyz.y, xyz.z])


def degrees_between(a: Any, b: Any) -> float:
    return math.degrees(math.atan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b)))


def interrupt(process: subprocess.Popen[Any]) -> None:
    """Ends a ROS program as Ctrl-C does.

    Not SIGKILL: a program that dies while it writes to a peer's shared memory leaves that locked.
    Fast DDS 2.14 then unmaps the memory while another thread of the peer waits for the lock, and
    the peer crashes, typically in `destroy_node`.
    """
    process.send_signal(signal.SIGCONT)
    process.send_signal(signal.SIGINT)


def exit_status(process: subprocess.Popen[Any]) -> int:
    """Waits for a program's end. One that hangs is killed, and that is an error."""
    try:
        return process.wait(30)
    finally:
        process.kill()
        process.wait()


def stop(process: subprocess.Popen[Any]) -> None:
    interrupt(process)
    exit_status(process)


class Rig:
    """Starts a node in a namespace of its own. Needs rclpy.init() first.

    With `launch`, the parameters are given to the launch file. That is the default where ROS has
    the `ros2` command, unless the node needs something that the launch file cannot pass on.
    """

    # A node takes half a second to end, which passes while the next one starts.
    _stopping: ClassVar[list["Rig"]] = []

    def __init__(
        self,
        *parameters: str,
        image_type: type = Image,
        image_qos: QoSProfile | int = 5,
        program: Sequence[str | Path] = (NODE,),
        wait: bool = True,
        arguments: Sequence[str] = (),
        topic: str = "camera/image_raw",
        name: str = "gaze_node",
        launch: bool = False,
    ) -> None:
        namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self._name, self._waits = name, wait
        # Most tests show the node a still picture again and again.
        parameters = ("pictures.detect:=false", *parameters)
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        is_plain = program == (NODE,) and name == "gaze_node" and not arguments
        if launch or (HAS_ROS2 and is_plain):
            given = {"namespace": namespace, "image": topic}
            given |= dict(parameter.split(":=", 1) for parameter in parameters)
            command = launch_command(NODE, given, self._log)
        else:
            command = [*map(str, program), "--ros-args", "-r", f"__ns:={namespace}"]
            command += ["-r", f"image:={topic}", *arguments, "-r", f"__node:={name}"]
            command += [word for parameter in parameters for word in ("-p", parameter)]
        self._launched = command[0] == "ros2"
        with self._log.open("a") as log:
            stdout = log if self._launched else None
            self.process = subprocess.Popen(command, stdout=stdout, stderr=log)

        self.node = rclpy.create_node("client", namespace=namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        topic += "" if image_type is Image else "/compressed"
        self.images = self.node.create_publisher(image_type, topic, image_qos)
        self.infos = self.node.create_publisher(CameraInfo, "camera/camera_info", ACKED_AT_ONCE)
        self._connected = False
        self.faces = self.collect(FaceGazeArray, "gaze/faces")
        self.all_events = self.collect(AttentionEvent, "gaze/events")
        self.looked_at = self.collect(Bool, "gaze/robot_looked_at", LATCHED)
        self.reports = self.collect(DiagnosticArray, "/diagnostics")
        self._senders: dict[str, Any] = {}
        self._clients: dict[str, Any] = {}
        self.info: CameraInfo | None = None
        self._last_info: CameraInfo | None = None
        self.stamp = 1_700_000_000 * 10**9

    def __enter__(self) -> "Rig":
        try:
            self.reap()
            readers = (self.images, self.infos)
            if self._waits:
                self.wait(lambda: all(p.get_subscription_count() for p in readers))
                self.be_known()
                self.wait(lambda: self.looked_at)
                self.sync()
                self._connected = True
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        interrupt(self.process)
        self._stopping.append(self)
        self._executor.shutdown()
        # destroy_node leaves action clients to the garbage collector, and DDS running for them.
        for client in self._clients.values():
            if isinstance(client, ActionClient):
                client.destroy()
        self.node.destroy_node()

    @classmethod
    def reap(cls) -> None:
        """Waits for the nodes of earlier rigs, and checks that they ended well."""
        while cls._stopping:
            rig = cls._stopping.pop()
            with rig._folder:
                # The second is for a program that has no handler for the signal, or none yet.
                assert exit_status(rig.process) in (0, -signal.SIGINT), f"earlier: {rig.log()}"
                # ros2 launch itself ends well, whatever became of the node.
                assert not re.search(r"exit code (?!-2,)", rig.log()), f"earlier: {rig.log()}"

    def be_known(self) -> None:
        """Returns once the node knows this client's topics. It learns of them in the order in which
        they were made, so the answer to a newer service client shows that it does."""
        client = self.node.create_client(ListParameters, f"{self._name}/list_parameters")
        request, answers = ListParameters.Request(), []
        self.wait(client.service_is_ready)
        # The node drops its answer to a client that it does not know yet.
        self.repeat(
            lambda: answers.append(client.call_async(request)),
            until=lambda: any(answer.done() for answer in answers),
        )
        self.node.destroy_client(client)

    def sync(self) -> None:
        """Returns once the node has taken in what was delivered to it, and the lists of `collect`
        hold what it has published. The thread that publishes results also answers this service."""
        client = self.client(ResolveTarget, "gaze/resolve_target")
        answer = client.call_async(ResolveTarget.Request())
        self.wait(lambda: answer.done() or self.process.poll() is not None)
        for reader in self.node.subscriptions:
            with reader.handle:
                while taken := reader.handle.take_message(reader.msg_type, reader.raw):
                    reader.callback(taken[0])

    @property
    def events(self) -> list[Any]:
        """Those about looks."""
        return [event for event in self.all_events if event.kind not in SOCIAL]

    @property
    def pid(self) -> int:
        """The node's, which under `ros2 launch` is not that of `process`."""
        if not self._launched:
            return self.process.pid
        return int(re.findall(r"process started with pid \[(\d+)", self.log())[0])

    def log(self) -> str:
        return self._log.read_text()

    def collect(self, kind: type, topic: str, qos: QoSProfile | int = 100) -> list[Any]:
        """A list that fills with the messages that the node publishes on a topic from now on."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        if self._connected:
            self.be_known()
        return messages

    def advertise(self, kind: type, topic: str, qos: QoSProfile | int) -> Any:
        """A publisher, once the node subscribes to it."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(publisher.get_subscription_count)
        return publisher

    def spin(self, seconds: float) -> None:
        """Lets time pass, to set a pace. For a message to arrive, use `wait` or `sync`."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def wait(self, condition: Callable[[], object], seconds: float = 30) -> None:
        end = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > end:
                raise TimeoutError(f"the node's log:\n{self.log()}")
            self._executor.spin_once(0.02)

    def repeat(
        self, action: Callable[[], object], until: Callable[[], object], seconds: float = 30
    ) -> None:
        """Does something 20 times a second, for messages of which any may be lost or skipped."""
        action()
        timer = self.node.create_timer(0.05, action)
        try:
            self.wait(until, seconds)
        finally:
            self.node.destroy_timer(timer)

    def wait_for_ack(self, publisher: Any) -> None:
        """Returns once the subscribers' queues hold all that a reliable publisher has sent."""
        self.wait(lambda: publisher.wait_for_all_acked(Duration(seconds=0.1)))

    def publish(self, image: Any, step: int = 10**8) -> int:
        """Sends an image, stamped `step` nanoseconds after the last, and returns its stamp."""
        self.stamp += step
        image.header.frame_id = FRAME_ID
        image.header.stamp.sec, image.header.stamp.nanosec = divmod(self.stamp, 10**9)
        if self.info is not None:
            self.info.header = image.header
            self.infos.publish(self.info)
            # Nothing else makes a new calibration arrive before its image.
            if self.info is not self._last_info:
                self._last_info = self.info
                self.wait_for_ack(self.infos)
        self.images.publish(image)
        return self.stamp

    def show(self, image: Any, frames: int = 1, step: int = 10**8) -> Any:
        """Sends an image several times, each time waiting for its faces. Returns the last."""
        for _ in range(frames):
            count = len(self.faces)
            self.publish(image, step)
            self.wait(lambda count=count: len(self.faces) > count)  # type: ignore[misc]
        return self.faces[-1]

    def anew(self, image: Any) -> Any:
        """The faces in an image that comes so late that nothing earlier bears on it."""
        return self.show(image, step=LATER).faces

    def status(self, part: str = "image_raw", during: Callable[[], object] = bool) -> Any:
        """The next status on /diagnostics whose name ends so, with its values as `facts`."""
        self.sync()
        self.reports.clear()
        start = self.node.get_namespace()[1:]

        def ours() -> list[Any]:
            during()
            every = (status for report in self.reports for status in report.status)
            return [s for s in every if s.name.startswith(start) and s.name.endswith(part)]

        self.wait(ours)
        status = ours()[0]
        facts = {entry.key: entry.value for entry in status.values}
        return SimpleNamespace(level=status.level, message=status.message, facts=facts)

    def usage(self, name: str) -> int:
        """A line of the node's /proc status, such as VmRSS in kB, or Threads."""
        text = Path(f"/proc/{self.pid}/status").read_text()
        return int(text.split(f"{name}:")[1].split()[0])

    def kinds(self, count: int) -> list[str]:
        """The kinds of the events about looks so far, once there are at least `count`."""
        self.wait(lambda: len(self.events) >= count)
        self.sync()
        return [event.kind for event in self.events]

    def send(self, topic: str, message: Any) -> None:
        """Publishes, and returns once the node has taken the message in."""
        if topic not in self._senders:
            qos = QoSProfile(depth=ACKED_AT_ONCE)
            if topic == "/tf_static":
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            self._senders[topic] = self.advertise(type(message), topic, qos)
        self._senders[topic].publish(message)
        self.wait_for_ack(self._senders[topic])
        self.sync()

    def client(self, kind: Any, name: str) -> Any:
        """The client of a service or an action, once the node can answer it."""
        if name not in self._clients:
            if hasattr(kind, "Goal"):
                client: Any = ActionClient(self.node, kind, name)
                self.wait(client.server_is_ready)
            else:
                client = self.node.create_client(kind, name)
                self.wait(client.service_is_ready)
            self.be_known()
            self._clients[name] = client
        return self._clients[name]

    def call(self, service: Any, topic: str, **fields: object) -> Any:
        answer = self.client(service, topic).call_async(service.Request(**fields))
        self.wait(answer.done)
        return answer.result()

    def set_parameter(self, name: str, value: object) -> Any:
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "gaze_node/set_parameters", parameters=parameters).results[
            0
        ]


class Goal:
    def __init__(self, rig: Rig, action: Any, name: str, **fields: object) -> None:
        self.rig = rig
        self.feedback: list[Any] = []
        sent = rig.client(action, name).send_goal_async(action.Goal(**fields), self.feedback.append)
        rig.wait(sent.done)
        self.handle = sent.result()
        self.ended = self.handle.get_result_async()

    def result(self, image: Any = None, status: int = GoalStatus.STATUS_SUCCEEDED) -> Any:
        """Shows the image until the goal ends."""
        self.rig.wait(lambda: self.ended.done() or (image and not self.rig.show(image)))
        assert self.ended.result().status == status, self.ended.result()
        return self.ended.result().result
