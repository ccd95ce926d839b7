"""What a planner uses of the running node: tf, probabilities, the service and the actions."""

import math
import signal
import stat
import subprocess
import sys

import numpy as np
import pytest
from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from PIL import Image as Picture
from prap_gaze.action import Calibrate, WaitForPick
from prap_gaze.msg import AttentionArray, Target, TargetArray, TargetProbability
from prap_gaze.srv import ManageCalibration, ResolveTarget
from rig import FRAME_ID, LATCHED, PATIENT, ROOT, Goal, Rig, image_message, stop
from scenes import ball, link, stamp
from tf2_msgs.msg import TFMessage
from unique_identifier_msgs.msg import UUID
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

pytestmark = pytest.mark.usefixtures("ros")
BALLS = f"targets_file:={ROOT}/demo/targets.yaml"
# Where the demo's head looks in the pose "blue_ball", in the camera's frame.
BLUE = Point(x=0.14, y=0.125, z=0.43)


@pytest.fixture(scope="module")
def images(poses):
    return {name: image_message(picture) for name, picture in poses.items()}


def xyz(point):
    return [point.x, point.y, point.z]


def give_twins(rig):
    """Two balls that no gaze can tell apart, and one far from them."""
    twins = [ball(name, Point(x=x, y=BLUE.y, z=BLUE.z)) for name, x in [("a", 0.125), ("b", 0.155)]]
    rig.send("gaze/targets", TargetArray(targets=[*twins, ball("c", Point(x=-0.2, y=0.1, z=0.4))]))


def wait_for_pick(rig, **fields):
    return Goal(rig, WaitForPick, "gaze/wait_for_pick", **fields)


def test_a_stamped_target_stays_put_and_an_unstamped_one_follows_its_frame(images):
    with Rig(PATIENT, "fixed_frame:=odom", "output_frame:=odom") as rig:
        markers = rig.collect(MarkerArray, "gaze/markers")
        rig.send("/tf_static", TFMessage(transforms=[link("head", FRAME_ID, x=1.0)]))

        def drive(frames, **pose):
            moves = [
                link("odom", "head", rig.stamp + i * 10**8, **pose) for i in range(1, frames + 1)
            ]
            rig.send("/tf", TFMessage(transforms=moves))
            return rig.show(images["blue_ball"], frames)

        def places():
            rig.sync()
            balls = (marker for marker in markers[-1].markers if marker.ns == "targets")
            return [pytest.approx(xyz(marker.pose.position), abs=1e-6) for marker in balls]

        before = drive(2, z=2.0)
        held = ball("held", Point(x=-1.14, y=0.125, z=0.43), "head")
        rig.send(
            "gaze/targets", TargetArray(targets=[ball("put", BLUE, FRAME_ID, rig.stamp), held])
        )
        drive(12, z=2.0)
        assert rig.kinds(2) == ["object_look_started", "object_picked"]
        pick = rig.events[1]
        assert (pick.header.frame_id, pick.target) == ("odom", "put")
        assert xyz(pick.target_pose.position) == pytest.approx([1.14, 0.125, 2.43])
        assert xyz(pick.face_position) == pytest.approx([1.0, -0.04, 2.75], abs=0.07)
        assert places() == [[1.14, 0.125, 2.43], [-1.14, 0.125, 2.43]]

        # The robot turns its back on the ball that was put down.
        after = drive(8, z=2.0, turn=math.pi)
        assert rig.kinds(3)[2:] == ["object_look_ended"]
        assert places() == [[1.14, 0.125, 2.43], [1.14, 0.125, 1.57]]
        assert before.faces[0].direction.z == pytest.approx(-after.faces[0].direction.z, abs=0.05)

        assert rig.show(images["blue_ball"], 25).header.frame_id == FRAME_ID
        assert "nothing can be picked" in rig.log() and "within 2 s" in rig.log()


def test_a_look_at_a_part_of_the_body_is_a_look_at_the_robot(images):
    gripper = ["robot.parts.gripper.frame:=tool", "robot.parts.gripper.size:=[0.08, 0.08, 0.08]"]
    with Rig(PATIENT, *gripper) as rig:
        attention = rig.collect(AttentionArray, "gaze/attention")
        assert not rig.show(images["blue_ball"], 6).faces[0].looking_at_robot
        assert '"tool"' in rig.log()
        rig.send(
            "/tf_static", TFMessage(transforms=[link(FRAME_ID, "tool", x=0.14, y=0.125, z=0.43)])
        )
        assert rig.show(images["blue_ball"], 6).faces[0].looking_at_robot
        rig.sync()
        assert attention[-1].faces[0].robot_part == "gripper"
        assert rig.set_parameter("robot.parts.gripper.position", [-0.4, 0.0, 0.0]).successful
        assert not rig.show(images["blue_ball"], 6).faces[0].looking_at_robot
        assert "both" in rig.set_parameter("robot.parts.gripper.radius", 1).reason


def test_probabilities_and_markers_from_detections(images):
    with Rig(PATIENT, "detections.timeout:=0") as rig:
        attention = rig.collect(AttentionArray, "gaze/attention")
        markers = rig.collect(MarkerArray, "gaze/markers")
        cups = Detection3DArray(detections=[Detection3D(), Detection3D()])
        for cup, x in zip(cups.detections, [-BLUE.x, BLUE.x], strict=True):
            cup.results = [ObjectHypothesisWithPose()]
            cup.results[0].hypothesis.class_id = "cup"
            cup.bbox.center.position = Point(x=x, y=BLUE.y, z=BLUE.z)
            cup.bbox.size = Vector3(x=0.06, y=0.08, z=0.06)
        rig.send("gaze/detections", cups)
        rig.wait(lambda: rig.show(images["blue_ball"]).faces[0].target and attention and markers)
        rig.sync()

        [face] = attention[-1].faces
        assert [target.name for target in face.targets] == ["cup_2", "cup"]
        chances = [target.probability for target in face.targets]
        assert chances[0] > 0.55 and chances[1] == 0
        assert sum(chances) + face.robot_probability + face.nothing_probability == pytest.approx(1)
        drawn = markers[-1].markers
        assert (drawn[0].action, drawn[0].ns) == (Marker.DELETEALL, "")
        assert {marker.ns for marker in drawn[1:]} == {"targets", "robot", "names", "rays", "cones"}
        unseen, seen = (marker.color for marker in drawn if marker.type == Marker.CUBE)
        assert seen.g > unseen.g and seen.r < unseen.r

        cups.detections.reverse()
        rig.send("gaze/detections", cups)
        assert rig.show(images["blue_ball"], 3).faces[0].target == "cup_2"
        assert rig.set_parameter("detections.timeout", 0.2).successful
        rig.send("gaze/detections", cups)
        rig.wait(lambda: rig.show(images["blue_ball"]) and not attention[-1].faces[0].targets)


def test_a_table_gets_the_gaze_point_in_the_output_frame_and_blocks_no_pick(images):
    with Rig(PATIENT, "output_frame:=base") as rig:
        markers = rig.collect(MarkerArray, "gaze/markers")
        turned = link("base", FRAME_ID, turn=math.pi / 2, x=1.0)
        rig.send("/tf_static", TFMessage(transforms=[turned]))
        table = Target(name="table", size=Vector3(x=1.0, y=0.02, z=1.0), surface=True)
        table.pose.pose.position = Point(y=BLUE.y + 0.01, z=0.4)
        rig.send("gaze/targets", TargetArray(targets=[table, ball("blue", BLUE)]))
        [face] = rig.show(images["blue_ball"], 12).faces
        assert rig.kinds(2)[1] == "object_picked" and rig.events[1].target == "blue"
        point = face.gaze_point
        assert point.surface == "table" and face.eyes in (face.EYES_OPEN, face.EYES_LOWERED)
        origin, direction = np.array(xyz(face.origin)), np.array(xyz(face.direction))
        on_table = origin + direction * (BLUE.y - origin[1]) / direction[1]
        assert xyz(point.position) == pytest.approx(on_table, abs=1e-4)
        assert on_table == pytest.approx([1 + BLUE.z, BLUE.y, -BLUE.x], abs=0.1)
        covariance = np.reshape(point.covariance, (3, 3))
        # Flat in the table, and longest along the ray, which runs mostly along the base's x.
        assert np.allclose(covariance[1], 0) and covariance[0, 0] > covariance[2, 2] > 1e-4
        assert {"surfaces", "gaze_points"} <= {marker.ns for marker in markers[-1].markers}
        assert rig.show(images["robot"], 3).faces[0].gaze_point.surface == ""


def test_a_stamped_target_stays_put_with_default_parameters(rig, images):
    def drive(x):
        rig.send("/tf", TFMessage(transforms=[link("odom", FRAME_ID, rig.stamp + 10**8, x=x)]))
        return rig.show(images["blue_ball"], 12).faces[0].target

    assert drive(0.0) == ""
    rig.send("gaze/targets", TargetArray(targets=[ball("put", BLUE, "odom", rig.stamp)]))
    assert [drive(x) for x in (0.0, 2.0, 0.0)] == ["put", "", "put"]


def test_a_pick_that_does_not_come_says_why_and_a_look_beside_means_none(images):
    with Rig(PATIENT, BALLS) as rig:
        goal = wait_for_pick(rig)
        empty = image_message(Picture.new("L", (640, 480)))
        for image, reason in [(empty, "no face"), (images["away"], "gaze on no target")]:
            rig.show(image, 12)
            rig.wait(
                lambda reason=reason: goal.feedback and goal.feedback[-1].feedback.reason == reason
            )
        answer = rig.call(ResolveTarget, "gaze/resolve_target")
        assert answer.outcome == answer.NONE_OF_THESE and answer.none_probability > 0.95


def test_which_one_fuses_the_gaze_of_that_moment_with_words_and_pointing(images):
    with Rig(PATIENT) as rig:

        def ask(**fields):
            return rig.call(ResolveTarget, "gaze/resolve_target", **fields)

        def words(*names):
            return [TargetProbability(name=name, probability=1.0) for name in names]

        assert "no images" in ask().message
        give_twins(rig)
        rig.show(images["robot"], 5)
        start = stamp(rig.stamp)
        [face] = rig.show(images["blue_ball"], 5).faces
        spoken = {"start": start, "end": stamp(rig.stamp)}
        rig.show(images["robot"], 15)

        answer = ask(**spoken)
        assert (answer.outcome, answer.target, answer.face_id) == (answer.AMBIGUOUS, "", face.id)
        assert answer.candidates[2].name == "c" and answer.candidates[2].probability < 0.1
        answer = ask(**spoken, priors=words("b"), unlisted_prior=0.001, face_id=face.id)
        assert (answer.outcome, answer.target) == (answer.RESOLVED, "b")
        assert answer.target_pose.pose.position.x == 0.155
        assert ask(priors=words("b", "c")).outcome == answer.AMBIGUOUS

        request = ResolveTarget.Request()
        request.pointing_origin.point = Point(x=0.105, y=BLUE.y, z=BLUE.z + 0.1)
        arm = {"pointing_origin": request.pointing_origin, "pointing_direction": Vector3(z=-1.0)}
        answer = ask(**spoken, **arm, pointing_sigma_deg=3.0)
        assert answer.candidates[0].name == "a" and answer.candidates[0].probability > 0.8

        for fields, cause in [
            ({"face_id": "nobody"}, "nobody"),
            ({"end": stamp(rig.stamp - 40 * 10**9)}, "kept for 30 s"),
            ({"priors": words("d")}, "none of the targets"),
            ({"pointing_direction": Vector3(x=math.nan)}, "pointing"),
        ]:
            answer = ask(**fields)
            assert answer.outcome == answer.REFUSED and cause in answer.message


def test_waiting_for_a_pick(images):
    aborted = GoalStatus.STATUS_ABORTED
    with Rig(PATIENT, BALLS) as rig:
        statuses = rig.collect(GoalStatusArray, "gaze/wait_for_pick/_action/status", LATCHED)
        other_object = wait_for_pick(rig, targets=["red_ball"])
        other_face = wait_for_pick(rig, face_id="nobody")
        unanswered = wait_for_pick(rig, targets=["red_ball"])
        goal = wait_for_pick(rig, targets=["red_ball", "blue_ball"])
        result = goal.result(images["blue_ball"])
        assert (result.outcome, result.target) == (result.PICKED, "blue_ball")
        assert xyz(result.target_pose.pose.position) == xyz(BLUE)
        assert goal.feedback[-1].feedback.faces[0].targets[0].name == "blue_ball"

        # The look goes on and has no second event, but answers a new goal after another dwell.
        asked = rig.stamp
        assert wait_for_pick(rig).result(images["blue_ball"]).target == "blue_ball"
        assert rig.stamp - asked >= 8 * 10**8 and rig.kinds(2).count("object_picked") == 1

        assert (
            "cake" in wait_for_pick(rig, targets=["cake"]).result(images["away"], aborted).message
        )
        brief = wait_for_pick(rig, timeout=Duration(nanosec=3 * 10**8))
        late = brief.result(status=aborted)
        assert late.outcome == result.TIMED_OUT and late.reason in late.message
        give_twins(rig)
        result = wait_for_pick(rig, end_if_ambiguous=True).result(images["blue_ball"], aborted)
        assert (result.outcome, sorted(result.candidates)) == (result.AMBIGUOUS, ["a", "b"])

        assert "is not known" in other_face.result(status=aborted).message
        other_object.handle.cancel_goal_async()
        assert other_object.result(status=GoalStatus.STATUS_CANCELED).outcome == result.CANCELED
        rig.wait(lambda: statuses[-1].status_list[0].status == GoalStatus.STATUS_CANCELED)
        rig.process.send_signal(signal.SIGINT)
        assert unanswered.result(status=aborted).message == "the node stops"


def test_goals_that_nobody_ends_lock_no_planner_out(images):
    with Rig(PATIENT, BALLS) as rig:
        left = [wait_for_pick(rig, targets=["red_ball"]) for _ in range(128)]
        assert not any(goal.ended.done() for goal in left)
        goal = wait_for_pick(rig)
        assert "the oldest" in left[0].result(status=GoalStatus.STATUS_ABORTED).message
        assert goal.result(images["blue_ball"]).target == "blue_ball"
        assert "too many goals" in rig.log() and not left[1].ended.done()


def test_goals_are_canceled_up_to_a_time_or_all_at_once(rig):
    goals = [wait_for_pick(rig) for _ in range(5)]

    def cancel(expected, **fields):
        service = "gaze/wait_for_pick/_action/cancel_goal"
        answer = rig.call(CancelGoal, service, goal_info=GoalInfo(**fields))
        assert [info.goal_id for info in answer.goals_canceling] == [
            goal.handle.goal_id for goal in expected
        ]
        for goal in expected:
            assert goal.result(status=GoalStatus.STATUS_CANCELED).outcome == "canceled"
        return answer.return_code

    codes = CancelGoal.Response
    assert cancel(goals[:2], stamp=goals[1].handle.stamp) == codes.ERROR_NONE
    assert cancel([], goal_id=goals[0].handle.goal_id) == codes.ERROR_GOAL_TERMINATED
    assert cancel([], goal_id=UUID(uuid=[1] * 16)) == codes.ERROR_UNKNOWN_GOAL_ID
    # Neither an id nor a time means all.
    assert cancel(goals[2:]) == codes.ERROR_NONE


def test_calibrating_saving_and_loading(images, tmp_path):
    folder = tmp_path / "people"
    with Rig(PATIENT, f"calibration_dir:={folder}") as rig:

        def calibrate(pose, target, **how):
            return Goal(rig, Calibrate, "gaze/calibrate", target=target).result(images[pose], **how)

        def manage(operation, **fields):
            return rig.call(
                ManageCalibration, "gaze/manage_calibration", operation=operation, **fields
            )

        def seen():
            [face] = rig.show(images["robot"], 5).faces
            return face.direction.y, face.sigma_deg

        # As if this person's gaze read 5° too high.
        plain, plain_sigma = seen()
        [face] = rig.faces[-1].faces
        x, y, z = (o + 0.7 * d for o, d in zip(xyz(face.origin), xyz(face.direction), strict=True))
        rig.send("gaze/targets", TargetArray(targets=[ball("spot", Point(x=x, y=y + 0.06, z=z))]))
        for looks in (1, 2):
            result = calibrate("robot", "spot")
            assert result.looks == looks and result.miss_deg == pytest.approx(4.9, abs=0.5)
        for pose, target, cause in [("away", "spot", "too far"), ("robot", "cake", "cake")]:
            assert cause in calibrate(pose, target, status=GoalStatus.STATUS_ABORTED).message
        lowered, sigma = seen()
        assert 3.5 < math.degrees(lowered - plain) < 5.2 and sigma < 0.8 * plain_sigma
        assert not folder.exists()

        span = {"start": stamp(rig.stamp - 4 * 10**8), "end": stamp(rig.stamp)}
        rig.show(images["away"], 10)
        assert Goal(rig, Calibrate, "gaze/calibrate", target="spot", **span).result().looks == 3
        lowered, _ = seen()

        name = "Zoë: 1"
        assert manage("save", name=name).success
        assert stat.S_IMODE((folder / f"{name}.yaml").stat().st_mode) == 0o600
        assert "exists" in manage("save", name=name).message
        assert "slash" in manage("save", name="../outside").message
        assert manage("forget").success and seen()[0] == pytest.approx(plain, abs=0.01)
        assert manage("load", name=name).success and seen()[0] == pytest.approx(lowered, abs=0.01)
        assert manage("delete", name=name).success and not any(folder.iterdir())
        assert name in manage("load", name=name).message


def test_the_examples(images, tmp_path):
    with Rig(PATIENT, BALLS) as rig:

        def start(name, *arguments):
            command = [sys.executable, ROOT / "examples" / name, *arguments, "--ros-args"]
            command += ["-r", f"__ns:={rig.node.get_namespace()}"]
            with (tmp_path / name).open("w") as output:
                return subprocess.Popen(command, stdout=output), (tmp_path / name).read_text

        def look_at_the_robot():
            rig.show(images["away"], 65)
            return f"Hello, {rig.show(images['robot'], 10).faces[0].id}!\n"

        greeter, greetings = start("greet.py")
        server, offer = start("hand_over.py", "red_ball", "blue_ball")
        try:
            rig.wait(lambda: rig.show(images["blue_ball"]) and server.poll() is not None)
            assert offer().startswith("Here is the blue_ball, from (0.14,")
            rig.wait(lambda: look_at_the_robot() and greetings())
            first = look_at_the_robot()
            # This gives the face a new id. Its greeting shows that the look before was heard too.
            rig.stamp -= 60 * 10**9
            second = look_at_the_robot()
            rig.wait(lambda: second in greetings())
            assert greetings() == first + second
        finally:
            stop(greeter)
            stop(server)
