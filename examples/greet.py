"""Greets whoever looks at the robot, once.

./run python examples/greet.py
"""

import contextlib

import rclpy
from prap_gaze.msg import AttentionEvent
from rclpy.executors import ExternalShutdownException

rclpy.init()
node = rclpy.create_node("greeter")
greeted: set[str] = set()


def on_event(event: AttentionEvent) -> None:
    if event.kind == AttentionEvent.ROBOT_LOOK_STARTED and event.face_id not in greeted:
        greeted.add(event.face_id)
        print(f"Hello, {event.face_id}!", flush=True)


node.create_subscription(AttentionEvent, "gaze/events", on_event, 100)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
