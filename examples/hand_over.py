"""Waits until an object is picked by gaze, and asks if that cannot be told.

./run python examples/hand_over.py [OBJECT...]
"""

import sys

import rclpy
from builtin_interfaces.msg import Duration
from prap_gaze.action import WaitForPick
from rclpy.action import ActionClient
from rclpy.utilities import remove_ros_args

rclpy.init()
node = rclpy.create_node("hand_over")
client = ActionClient(node, WaitForPick, "gaze/wait_for_pick")
if not client.wait_for_server(timeout_sec=30):
    sys.exit("gaze_node is not running")

offered = remove_ros_args()[1:]
goal = WaitForPick.Goal(targets=offered, timeout=Duration(sec=30), end_if_ambiguous=True)
sent = client.send_goal_async(goal)
rclpy.spin_until_future_complete(node, sent)
ended = sent.result().get_result_async()
rclpy.spin_until_future_complete(node, ended)

result = ended.result().result
if result.outcome == result.PICKED:
    place = result.target_pose.pose.position
    print(f"Here is the {result.target}, from ({place.x:.2f}, {place.y:.2f}, {place.z:.2f}).")
elif result.outcome == result.AMBIGUOUS:
    print(f"Do you mean the {' or the '.join(result.candidates)}?")
else:
    sys.exit(result.message)
