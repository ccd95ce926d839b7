"""Greets each engaged visitor once, also one who was there before this program started.

./run python examples/greet.py
"""

import contextlib

import rclpy
from prap_gaze.msg import People
from rclpy.executors import ExternalShutdownException
from rclpy.qos import DurabilityPolicy, QoSProfile

rclpy.init()
node = rclpy.create_node("greeter")
greeted: set[str] = set()


def on_people(people: People) -> None:
    for visitor in people.engaged:
        if visitor not in greeted:
            greeted.add(visitor)
            print(f"Hello, {visitor}!", flush=True)


latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(People, "gaze/people", on_people, latched)
with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
