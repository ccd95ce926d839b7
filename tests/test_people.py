"""Crowds, crossings and faces that are partly hidden, through the running node."""

import numpy as np
import pytest
from PIL import ImageDraw
from rig import LATER, camera_info, degrees_between, image_message, vector
from scenes import crowd

FRAME = 10**9 // 30


def ids_at(faces, *columns):
    """The id of the face whose box has each column near its middle, or None."""
    near = [
        [f.id for f in faces if abs(f.box.x_offset + f.box.width / 2 - x) < 20] for x in columns
    ]
    return tuple(ids[0] if ids else None for ids in near)


def test_eight_people_at_once(rig, heads):
    rig.info = camera_info((1280, 720), 65)
    for frame in range(12):
        places = [
            (head, 100 + 150 * n + 2 * frame, 200 + 300 * (n % 2), 150 + 10 * n)
            for n, head in enumerate(heads)
        ]
        faces = rig.show(image_message(crowd((1280, 720), places)), step=FRAME).faces
        assert len(faces) == 8 and all(face.gaze_valid for face in faces)
    assert len({face.id for message in rig.faces for face in message.faces}) == 8


@pytest.mark.parametrize(("speed", "behind"), [(3, 150), (6, 180), (14, 170), (-5, 130)])
def test_ids_survive_a_crossing(rig, heads, speed, behind):
    for front, back in [heads[:2], heads[4:6]]:
        rig.stamp += LATER
        seen = []
        for way in range(-150, 150 + 12 * abs(speed), abs(speed)):
            x = 320 + np.sign(speed) * min(way, 220)
            picture = crowd((640, 480), [(back, 640 - x, 235, behind), (front, x, 240, 180)])
            faces = rig.show(image_message(picture), step=FRAME).faces
            seen += [ids_at(faces, x, 640 - x)] if abs(way) > 50 else []
        assert None not in seen[0] and seen[-1] == seen[0]
        assert all(
            now in (first, None) for ids in seen for now, first in zip(ids, seen[0], strict=True)
        )


def test_an_id_survives_a_second_behind_a_pillar(rig, heads):
    for frame in range(75):
        picture = crowd(
            (640, 480), [(heads[2], 90 + 4 * frame, 240, 110), (heads[3], 560, 240, 110)]
        )
        ImageDraw.Draw(picture).rectangle((170, 0, 310, 480), fill=(60, 50, 40))
        rig.show(image_message(picture), step=FRAME)
    counts = [len(message.faces) for message in rig.faces]
    assert counts[0] == counts[-1] == 2 and counts.count(1) >= 30
    assert ids_at(rig.faces[0].faces, 90, 560) == ids_at(rig.faces[-1].faces, 386, 560)


def test_a_face_that_leaves_by_the_edge_loses_its_ray_with_its_eye(rig, heads):
    for x in range(120, -40, -4):
        faces = rig.show(
            image_message(crowd((640, 480), [(heads[0], x, 240, 220)])), step=FRAME
        ).faces
        rays = [vector(face.direction) for face in faces if face.gaze_valid]
        assert bool(rays) == (x > 40) or 20 < x < 60
        assert all(degrees_between(ray, -vector(faces[0].origin)) < 15 for ray in rays), x
    assert any(not face.gaze_valid for message in rig.faces for face in message.faces)


def test_a_mask_leaves_the_ray_and_covered_eyes_take_it(rig, heads):
    for head in heads:
        picture = crowd((640, 480), [(head, 320, 240, 260)])
        [bare] = rig.anew(image_message(picture))
        eyes = 239.5 + rig.info.k[0] * bare.origin.y / bare.origin.z
        masked, covered = picture.copy(), picture.copy()
        ImageDraw.Draw(masked).rounded_rectangle(
            (258, eyes + 28, 382, eyes + 115), 35, (150, 190, 220)
        )
        ImageDraw.Draw(covered).rounded_rectangle(
            (255, eyes - 16, 385, eyes + 18), 12, (20, 20, 25)
        )
        [face] = rig.show(image_message(masked), 5).faces
        assert face.id == bare.id and face.gaze_valid
        assert degrees_between(vector(face.direction), vector(bare.direction)) < 2 * face.sigma_deg
        assert not any(face.gaze_valid for face in rig.show(image_message(covered), 2).faces)


def test_people_seen_from_behind_get_no_look_and_distances_are_within_a_tenth(cli, shared):
    lines = cli("analyze", shared / "data/clips/backs_and_empty_room.mp4").lines
    kinds = {event["kind"] for line in lines for event in line["events"]}
    assert kinds <= {"face_arrived", "face_left"}
    assert (
        sum(bool(face["direction"]) for line in lines for face in line["faces"]) <= len(lines) / 50
    )
    # Real eyes at their true scale, 2 m away.
    folder = shared / "data/columbia"
    files = sorted(folder.glob("images/*_0P_0V_0H.jpg"))
    lines = cli("analyze", *files, "--camera", folder / "camera.yaml").lines
    assert np.mean([line["faces"][0]["distance"] for line in lines]) == pytest.approx(2, rel=0.1)
    assert len(lines) == 32
