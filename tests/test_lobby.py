"""Who is who, who is real and who is engaged: through the node, and on real faces."""

import lobby
import numpy as np
import pytest
from PIL import Image as Picture
from prap_gaze.msg import People
from rig import LATCHED, LATER, PATIENT, ROOT, SOCIAL, Rig, image_message, video_frames
from scenes import raw_message, stamp

pytestmark = pytest.mark.usefixtures("ros")
DETECT = "pictures.detect:=true"


def social(rig):
    rig.sync()
    return [event.kind for event in rig.all_events if event.kind in SOCIAL]


def test_a_late_planner_learns_who_is_there_and_the_events_are_paired():
    with Rig(PATIENT, DETECT) as rig:
        for frame in video_frames(ROOT / "demo/clip.mp4", (640, 480), 100)[::3]:
            [face] = rig.show(image_message(frame)).faces
        assert face.engaged and not face.is_picture and abs(face.velocity.z) < 0.1
        people = rig.collect(People, "gaze/people", LATCHED)
        rig.wait(lambda: people)
        assert people[-1].present == people[-1].engaged == [people[-1].looker] == [face.id]
        rig.show(image_message(Picture.new("L", (640, 480))), 22)
        assert social(rig) == ["face_arrived", "engaged", "disengaged", "face_left"]
        assert people[-1].present == [] and people[-1].looker == ""


def test_a_photograph_stops_counting_and_is_remembered(poses):
    random = np.random.default_rng(0)

    def noisy(picture):
        pixels = np.asarray(picture.convert("L")) + random.normal(0, 3, (480, 640))
        return image_message(Picture.fromarray(pixels.clip(0, 255).astype("u1")))

    with Rig(PATIENT, DETECT) as rig:
        for _ in range(45):
            [face] = rig.show(noisy(poses["robot"])).faces
        assert face.is_picture and rig.kinds(2) == ["robot_look_started", "robot_look_ended"]
        rig.show(image_message(Picture.new("L", (640, 480))), 30, step=10**9)
        [again] = rig.show(noisy(poses["robot"]), 6).faces
        assert again.is_picture and again.id == face.id and len(rig.kinds(2)) == 2
        assert "engaged" not in social(rig)


def test_depth_shows_a_flat_or_tiny_face_at_once(poses):
    rows, columns = np.mgrid[:480, :640]
    in_head = np.hypot((columns - 320) / 65, (rows - 215) / 90) < 1
    with Rig(PATIENT, DETECT, arguments=["-r", "depth:=camera/depth"]) as rig:
        for millimetres, is_picture in [
            (np.where(in_head, 740, 1500), False),
            (np.where(in_head, 280, 1500), True),
            (1e6 / (1350 + (columns - 320) * 0.8), True),
        ]:
            depth = raw_message(millimetres.astype("<u2"), "16UC1")
            depth.header.stamp = stamp(rig.stamp + LATER)
            rig.send("camera/depth", depth)
            assert [face.is_picture for face in rig.anew(image_message(poses["robot"]))] == [
                is_picture
            ]


def test_ids_repeat_for_a_recording_and_differ_between_two(cli, poses, tmp_path):
    for name, picture in poses.items():
        picture.save(tmp_path / f"{name}.png")
    first, second = ([x["faces"][0]["id"] for x in cli("analyze", tmp_path).lines] for _ in "12")
    assert first == second and len(set(first)) == len(poses)


@pytest.fixture(scope="module")
def real(shared):
    return lobby.Lobby(shared / "data", "test")


def test_strangers_get_new_ids_and_whoever_comes_back_keeps_theirs(real):
    from_the_last, from_anybody, trials = lobby.strangers(real)
    kept, people = lobby.returns(real)
    assert trials == 108 and from_the_last <= 1 and from_anybody <= 3 and kept >= people - 1


def test_a_plant_a_hand_and_the_back_of_a_head_get_no_id(real):
    # One girl in the circle, who is mostly in full profile, gets a second id.
    allowed = {"stare.mp4": 0, "backs_and_empty_room.mp4": 0, "circle_of_profiles.mp4": 1}
    for clip, most in allowed.items():
        assert 0 <= lobby.spare_ids(real, clip) <= most, clip


def test_no_real_person_is_a_picture(real):
    assert lobby.people_taken_for_pictures(real) == []


def test_real_visitors_are_engaged_and_passers_by_are_not(real):
    passers_by, delays = lobby.engagement(real)
    assert passers_by == 0 and delays and all(delay and delay <= 1.5 for delay in delays)
