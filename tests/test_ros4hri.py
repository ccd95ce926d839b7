"""The topics and tf frames of REP-155, read as libhri reads them."""

import signal

import numpy as np
import pytest
from hri_msgs.msg import FacialLandmarks, IdsList, NormalizedRegionOfInterest2D
from rclpy.qos import qos_profile_system_default
from rig import FRAME_ID, PATIENT, Rig, degrees_between, image_message, nanoseconds, vector
from scenes import crowd
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

TRACKED = "/humans/faces/tracked"


def axes(q):
    """The columns are a quaternion's x, y and z axes."""
    cross = np.cross(np.eye(3), [q.x, q.y, q.z])
    return np.eye(3) + 2 * q.w * cross + 2 * cross @ cross


def publishers(rig, topic=TRACKED):
    return [info.node_namespace for info in rig.node.get_publishers_info_by_topic(topic)]


def listen(rig, image):
    """The lists of tracked faces, once the node has found that nobody else publishes them."""
    lists = rig.collect(IdsList, TRACKED, qos_profile_system_default)
    rig.wait(lambda: rig.show(image) and lists)
    return lists


def test_a_face_has_its_topics_while_it_is_there(rig, heads):
    image = image_message(crowd((640, 480), [(heads[0], 400, 220, 260)]).rotate(12))
    lists = listen(rig, image)
    [name] = lists[-1].ids
    assert name.isalpha() and lists[-1].header.frame_id == FRAME_ID
    kinds = {
        "roi": NormalizedRegionOfInterest2D,
        "landmarks": FacialLandmarks,
        "cropped": Image,
        "aligned": Image,
    }
    got = {
        leaf: rig.collect(kind, f"/humans/faces/{name}/{leaf}", qos_profile_system_default)
        for leaf, kind in kinds.items()
    }
    rig.wait(lambda: rig.show(image) and all(got.values()))
    roi, marks, cropped, aligned = (messages[-1] for messages in got.values())

    [face] = rig.faces[-1].faces
    assert face.id == name and roi.xmin * 640 == pytest.approx(face.box.x_offset, abs=2)
    assert roi.ymax * 480 == pytest.approx(face.box.y_offset + face.box.height, abs=2)
    assert (marks.width, marks.height, {point.c for point in marks.landmarks}) == (640, 480, {1})
    points = np.array([complex(point.x * 640, point.y * 480) for point in marks.landmarks])
    x, y = ((level := points * np.exp(1j * np.radians(12))).real, level.imag)
    # By the numbers in hri_msgs: each row runs from the person's right to their left.
    for row in (
        [0, 4, 8, 12, 16],
        range(17, 27),
        range(31, 36),
        [36, 68, 39, 42, 69, 45],
        range(48, 55),
        range(60, 65),
    ):
        assert np.all(np.diff(x[list(row)]) > 0), row
    for column in ([19, 37, 68, 41], [24, 44, 69, 46], [27, 28, 29, 30, 33, 51, 62, 57, 8]):
        assert np.all(np.diff(y[column]) > 0), column
    for picture in (cropped, aligned):
        assert (picture.width, picture.height, picture.encoding) == (128, 128, "bgr8")
        blue, _, red = np.reshape(picture.data, (128, 128, 3))[50:90, 44:84].mean((0, 1))
        assert red > blue + 15
    assert cropped.data != aligned.data

    empty = image_message(crowd((640, 480), []))
    rig.wait(lambda: rig.show(empty) and not publishers(rig, f"/humans/faces/{name}/cropped"))
    rig.sync()
    assert not lists[-1].ids


def test_the_tf_frames_are_those_of_the_rep(rig, poses):
    tf = rig.collect(TFMessage, "/tf")
    listen(rig, image_message(poses["blue_ball"]))
    hidden = poses["robot"].copy()
    hidden.paste((10, 10, 10), (280, 200, 360, 226))
    for picture, valid in [(poses["blue_ball"], True), (hidden, False)]:
        [face] = rig.show(image_message(picture), 3).faces
        rig.wait(lambda: tf and nanoseconds(tf[-1].transforms[0]) == rig.stamp)
        head, gaze = tf[-1].transforms
        assert (head.header.frame_id, head.child_frame_id) == (FRAME_ID, f"face_{face.id}")
        assert (gaze.header.frame_id, gaze.child_frame_id) == (f"face_{face.id}", f"gaze_{face.id}")
        assert np.linalg.norm(vector(head.transform.translation) - vector(face.origin)) < 0.03
        assert not vector(gaze.transform.translation).any() and face.gaze_valid == valid
        forward, _, up = axes(head.transform.rotation).T
        _, down, along = (axes(head.transform.rotation) @ axes(gaze.transform.rotation)).T
        assert forward[2] < -0.8 and up[1] < -0.8 and down[1] > 0.7
        assert degrees_between(along, vector(face.direction) if valid else forward) < 0.01


@pytest.mark.parametrize("end", ["camera_timeout", "paused", "ros4hri.enabled", "signal"])
def test_the_last_list_is_empty(rig, poses, end):
    lists = listen(rig, image_message(poses["robot"]))
    assert lists[-1].ids
    if end == "signal":
        rig.process.send_signal(signal.SIGINT)
    else:
        assert rig.set_parameter(
            end, {"camera_timeout": 0.2, "paused": True}.get(end, False)
        ).successful
    rig.wait(lambda: not lists[-1].ids, 5)


def test_it_stands_back_while_another_node_tracks_faces(rig, poses):
    image, ours = image_message(poses["robot"]), rig.node.get_namespace()
    listen(rig, image)
    rival, tf = rig.node.create_publisher(IdsList, TRACKED, 1), rig.collect(TFMessage, "/tf")
    rig.wait(lambda: "stands back" in rig.log() and publishers(rig).count(ours) == 1)
    assert rig.status("pipeline").facts["ros4hri"] == "standing back"
    # The transforms of the images before may still have been on their way.
    stood_back = rig.stamp
    assert rig.show(image, 3).faces[0].gaze_valid
    rig.sync()
    assert all(nanoseconds(link) <= stood_back for message in tf for link in message.transforms)
    tf.clear()
    rig.node.destroy_publisher(rival)
    rig.wait(lambda: rig.show(image) and tf)

    with Rig(PATIENT) as twin:
        states = lambda: sorted(each.status("pipeline").facts["ros4hri"] for each in (rig, twin))  # noqa: E731
        rig.wait(lambda: states() == ["publishing", "standing back"])
