"""Cameras as their drivers publish them, through the running node."""

import copy
import io
import math

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from PIL import Image as Picture
from prap_gaze.action import Calibrate, WaitForPick
from prap_gaze.msg import FaceGazeArray, TargetArray
from prap_gaze.srv import ResolveTarget
from rig import (
    ENDED,
    FRAME_ID,
    LATER,
    PATIENT,
    STARTED,
    Goal,
    Rig,
    camera_info,
    degrees_between,
    image_message,
    vector,
)
from scenes import GREY, ball, crowd, encoded, link, on_the_table, raw_message, stamp
from sensor_msgs.msg import CompressedImage, Image
from tf2_msgs.msg import TFMessage

pytestmark = pytest.mark.usefixtures("ros")
LOSSLESS = ["rgb8", "bgra8", "rgba8", "bgr16", "rgb16", "rgba16"]
LOSSY = ["mono8", "mono16", "yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"]
LOSSY += [f"bayer_{tile}{bits}" for tile in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
LENSES = {
    "plumb_bob": [-0.3, 0.1, 0.001, 0.0, 0.0],
    "rational_polynomial": [-0.09, -0.12, 0.0, 0.0, 0.007, 0.31, -0.25, 0.0],
    "equidistant": [-0.04, -0.004, 0.0, 0.0],
}


@pytest.fixture
def portrait(heads):
    """Off the middle, where a wrong calibration shows."""
    return crowd((640, 480), [(heads[0], 450, 170, 260)])


def assert_same(faces, reference, degrees, share=0.03, turn=None, about=""):
    """`turn` takes the reference's camera frame to that of the faces."""
    [face], turn = faces, np.eye(3) if turn is None else turn
    assert face.gaze_valid, about
    assert degrees_between(vector(face.direction), turn @ vector(reference.direction)) < degrees, (
        about
    )
    miss = np.linalg.norm(vector(face.origin) - turn @ vector(reference.origin))
    assert miss < share * reference.distance, about


def test_every_encoding_gives_the_gaze_of_bgr8(rig, portrait):
    [reference] = rig.anew(encoded(portrait, "bgr8"))
    for encoding in LOSSLESS + LOSSY:
        for padding, order in [(0, "<"), (13, ">")]:
            faces = rig.anew(encoded(portrait, encoding, padding, order))
            assert_same(faces, reference, 0.1 if encoding in LOSSLESS else 1, about=encoding)


def test_compressed_images_give_the_gaze_of_bgr8(rig, portrait):
    [reference] = rig.anew(encoded(portrait, "bgr8"))
    with Rig(PATIENT, "image_transport:=compressed", image_type=CompressedImage) as other:
        other.info = rig.info
        for kind, degrees in [("png", 0.1), ("jpeg", 1)]:
            file = io.BytesIO()
            portrait.save(file, kind, quality=95)
            image = CompressedImage(format="rgb8; jpeg compressed bgr8", data=file.getvalue())
            assert_same(other.anew(image), reference, degrees, about=kind)


def through_lens(picture, info):
    """What a camera with this distortion sees of what an ideal one with the same K sees."""
    (focal, _, cx, _, _, cy, *_), d = info.k, [*info.d, 0, 0, 0, 0]

    def distort(z):
        s = abs(z) ** 2
        if info.distortion_model == "equidistant":
            angle = np.arctan(abs(z))
            return np.exp(1j * np.angle(z)) * angle * np.polyval([*d[3::-1], 1], angle**2)
        radial = np.polyval([d[4], d[1], d[0], 1], s) / np.polyval([d[7], d[6], d[5], 1], s)
        return z * radial + d[2] * (2 * z.real * z.imag + 1j * (s + 2 * z.imag**2))

    def source(x, y):
        seen = ideal = complex(x - 0.5 - cx, y - 0.5 - cy) / focal
        for _ in range(25):
            ideal += seen - distort(ideal)
        return ideal.real * focal + cx + 0.5, ideal.imag * focal + cy + 0.5

    cells = [(x, y, x + 16, y + 16) for x in range(304, 608, 16) for y in range(16, 336, 16)]
    mesh = [
        ((a, b, c, d), (*source(a, b), *source(a, d), *source(c, d), *source(c, b)))
        for a, b, c, d in cells
    ]
    return picture.transform(picture.size, Picture.MESH, mesh, Picture.BICUBIC, fillcolor=GREY)


def test_distortion_binning_roi_and_other_resolutions(rig, portrait):
    [reference], ideal = rig.anew(image_message(portrait)), rig.info

    def check(picture, degrees, **fields):
        rig.info = copy.deepcopy(ideal)
        for name, value in fields.items():
            setattr(rig.info, name, value)
        picture = picture or through_lens(portrait, rig.info)
        assert_same(rig.anew(image_message(picture)), reference, degrees, about=fields)

    for model, d in LENSES.items():
        check(None, 1.5, distortion_model=model, d=d)
    region = type(ideal.roi)(x_offset=240, y_offset=20, width=400, height=320)
    part, large = portrait.crop((240, 20, 640, 340)), camera_info((1280, 960), 65)
    twice = type(ideal.roi)(x_offset=480, y_offset=40, width=800, height=640)
    check(part, 1, roi=region)
    check(portrait, 0.1, width=1280, height=960, k=large.k)
    check(portrait, 0.1, width=1280, height=960, k=large.k, binning_x=2, binning_y=2)
    check(part, 1, width=1280, height=960, k=large.k, binning_x=2, binning_y=2, roi=twice)
    check(portrait.resize((640, 960)), 1, width=1280, height=960, k=large.k, binning_x=2)
    check(portrait, 0.1, k=[0.0] * 9, p=np.insert(ideal.k, [3, 6, 9], 0))
    assert "assuming" not in rig.log()
    assert rig.status().facts["calibration"] == "camera_info"


def test_a_rectified_topic_is_described_by_p(rig, portrait):
    [reference] = rig.anew(image_message(portrait))
    with Rig(PATIENT, topic="camera/image_rect_color") as other:
        other.info = camera_info((640, 480), 90)
        other.info.d, other.info.p = LENSES["plumb_bob"], np.insert(rig.info.k, [3, 6, 9], 0)
        assert_same(other.anew(image_message(portrait)), reference, 0.1)


def test_a_useless_calibration_gives_way_to_the_stated_field_of_view(rig, poses):
    image = image_message(poses["robot"])
    [reference] = rig.anew(image)
    for fields, cause in [
        ({"k": [0.0] * 9}, "not calibrated"),
        ({"k": np.eye(3).ravel()}, "not calibrated"),
        ({"k": [math.nan] * 9}, "not a number"),
        ({"d": [math.nan] * 5}, "not a number"),
        ({"distortion_model": "omni"}, '"omni"'),
        ({"width": 1280, "height": 720}, "1280 x 720"),
    ]:
        rig.info = camera_info((640, 480), 40)
        for name, value in fields.items():
            setattr(rig.info, name, value)
        assert_same(rig.anew(image), reference, 0.1, about=fields)
        assert cause in rig.log()
    status = rig.status()
    assert status.level == DiagnosticStatus.WARN and status.facts["calibration"] == "assumed"
    assert "1280 x 720" in status.message and "field of view of 65°" in status.message


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_camera_on_its_side_or_upside_down(rig, heads, quarters):
    upright = crowd((640, 480), [(heads[1], 360, 220, 200)])
    turned, (focal, *_) = upright.rotate(-90 * quarters, expand=True), rig.info.k
    [reference] = rig.anew(image_message(upright))
    rig.info = camera_info(turned.size, math.degrees(2 * math.atan(turned.width / 2 / focal)))
    rig.anew(image_message(turned))
    faces = rig.show(image_message(turned), 22).faces
    turn = np.linalg.matrix_power([[0, -1, 0], [1, 0, 0], [0, 0, 1]], quarters)
    assert_same(faces, reference, 2, turn=turn)
    # Not once was it taken for an upright face.
    assert all(
        degrees_between(vector(face.direction), vector(faces[0].direction)) < 4
        for message in rig.faces[1:]
        for face in message.faces
    )


def test_aligned_depth_replaces_the_size_of_the_face(poses):
    with Rig(PATIENT, arguments=["-r", "depth:=camera/depth"]) as rig:
        image = image_message(poses["robot"])
        [reference] = rig.anew(image)
        assert reference.origin.z == pytest.approx(0.75, rel=0.1)

        def with_depth(pixels, encoding, step=LATER):
            message = raw_message(pixels, encoding, padding=4)
            message.header.stamp = stamp(rig.stamp + step - 10**7)
            rig.send("camera/depth", message)
            [face] = rig.show(image, step=step).faces
            return face

        holes = np.random.default_rng(1).choice([1.5, 1.5, np.nan, np.inf], (240, 320))
        for pixels, encoding, z in [
            (np.full((480, 640), 500, "<u2"), "16UC1", 0.5),
            (np.full((240, 320), 2000, ">u2"), "16UC1", 2),
            (holes.astype(">f4"), "32FC1", 1.5),
        ]:
            face = with_depth(pixels, encoding)
            assert face.origin.z == pytest.approx(z, rel=0.02)
            assert degrees_between(vector(face.direction), vector(reference.direction)) < 0.1
        assert rig.status().facts["distance_from"] == "depth"
        nothing = np.zeros((240, 320), "<u2")
        assert with_depth(nothing, "16UC1", 10**8).origin.z == pytest.approx(1.5, rel=0.03)
        for pixels, encoding in [
            (nothing, "16UC1"),
            (nothing[:99] + 9, "16UC1"),
            (nothing, "yuyv"),
        ]:
            assert with_depth(pixels, encoding).origin.z == pytest.approx(reference.origin.z)
        assert "not aligned" in rig.log() and "neither 16UC1 nor 32FC1" in rig.log()


def test_two_cameras_feed_one_node(poses):
    with Rig(PATIENT, "image_topics:=[camera/image_raw, rear/image_raw]") as rig:
        rear = rig.advertise(Image, "rear/image_raw", 5)
        apart = rig.collect(FaceGazeArray, "gaze/camera_2/faces")
        rig.send("/tf_static", TFMessage(transforms=[link(FRAME_ID, "rear", x=1.0)]))
        # In the first camera's frame, and where the head in the second one looks.
        rig.send("gaze/targets", TargetArray(targets=[ball("far", on_the_table(1.14))]))

        def show(front, back, frames=1):
            for _ in range(frames):
                rig.show(image_message(poses[front]))
                image, count = image_message(poses[back]), len(rig.faces)
                image.header.frame_id, image.header.stamp = "rear", stamp(rig.stamp - 10**12)
                rear.publish(image)
                rig.wait(lambda count=count: len(rig.faces) > count)

        show("away", "robot", 6)
        [front], [back] = (message.faces for message in rig.faces[-2:])
        assert front.id != back.id and [m.header.frame_id for m in rig.faces[-2:]] == [
            FRAME_ID,
            "rear",
        ]
        assert rig.kinds(1) == [STARTED] and rig.events[0].face_id == back.id
        assert {message.header.frame_id for message in apart} == {"rear"}
        calibrating = Goal(rig, Calibrate, "gaze/calibrate", face_id=back.id)
        show("robot", "robot", 10)
        assert calibrating.result().accepted
        waiting = Goal(rig, WaitForPick, "gaze/wait_for_pick")
        show("robot", "blue_ball", 16)
        assert (waiting.result().target, waiting.result().face_id) == ("far", back.id)
        answer = rig.call(ResolveTarget, "gaze/resolve_target")
        assert (answer.target, answer.face_id) == ("far", back.id)
        assert rig.kinds(3).count(ENDED) == 1 and [m.data for m in rig.looked_at] == [False, True]
        assert rig.status("rear/image_raw").facts["received_frames"] == "32"
        assert rig.log().count("P-RAP runs on") == 1
