"""Keeps gaze_node at 30 frames a second while people come and go, and fails if anything grows."""

import argparse
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rclpy
from hri_msgs.msg import FacialLandmarks, IdsList
from rig import ROOT, Rig, camera_info, image_message, video_frames
from scenes import crowd, cut_out
from sensor_msgs.msg import Image

RATE, SIZE = 30, (640, 480)
# From this frame of each minute, the stamps skip every few frames, so that everybody gets a new id.
RUSH_FROM, RUSH_FRAMES, SKIP_SECONDS = 20 * RATE, 3, 11
# Each place's middle and its heads' height. The first is where the demo's head picks a ball.
PLACES = [(320, 215, 200), (90, 130, 150), (550, 130, 150), (110, 370, 130)]
ENDS = {
    "robot_look_started": "robot_look_ended",
    "object_look_started": "object_look_ended",
    "face_arrived": "face_left",
    "engaged": "disengaged",
}


def scenes(dice: random.Random) -> Iterator[Any]:
    """Each place is by turns empty, or has somebody who goes through a part of the demo's clip."""
    clip = video_frames(ROOT / "demo/clip.mp4", SIZE, 270)
    heads = [cut_out(frame, (240, 115, 400, 315)) for frame in clip]

    def visits() -> Iterator[Any]:
        while True:
            yield from [None] * dice.randrange(10, 8 * RATE)
            start = dice.randrange(200)
            yield from heads[start : start + dice.randrange(20, 270)]

    for present in zip(*(visits() for _ in PLACES), strict=True):
        seen = [(head, *place) for head, place in zip(present, PLACES, strict=True) if head]
        yield image_message(crowd(SIZE, seen))


def follow_faces(rig: Rig) -> None:
    """Subscribes to each face's topics while it is tracked, as libhri does."""
    readers: dict[str, list[Any]] = {}

    def on_list(message: Any) -> None:
        for gone in readers.keys() - set(message.ids):
            for reader in readers.pop(gone):
                rig.node.destroy_subscription(reader)
        for new in set(message.ids) - readers.keys():
            topics = [(Image, "cropped"), (FacialLandmarks, "landmarks")]
            readers[new] = [
                rig.node.create_subscription(kind, f"/humans/faces/{new}/{leaf}", lambda _: None, 1)
                for kind, leaf in topics
            ]

    rig.node.create_subscription(IdsList, "/humans/faces/tracked", on_list, 10)


def measure(rig: Rig) -> dict[str, int]:
    """After an empty room for long enough that no face has topics."""
    empty = image_message(crowd(SIZE, []))
    for _ in range(3 * RATE):
        rig.publish(empty, 10**9 // RATE)
        rig.spin(1 / RATE)
    topics = rig.node.get_publisher_names_and_types_by_node("gaze_node", rig.node.get_namespace())
    files = len(list(Path(f"/proc/{rig.pid}/fd").iterdir()))
    return {
        "kB": rig.usage("RssAnon"),
        "threads": rig.usage("Threads"),
        "files": files,
        "topics": len(topics),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--without-ros4hri", action="store_true")
    given = parser.parse_args()
    minutes, stream, rows, answered = given.minutes, scenes(random.Random(1)), [], 0
    ids: set[str] = set()
    rclpy.init()
    parameters = [f"targets_file:={ROOT}/demo/targets.yaml", "pictures.detect:=true"]
    with Rig(*parameters, f"ros4hri.enabled:={not given.without_ros4hri}") as rig:
        rig.info = camera_info(SIZE, 65)
        follow_faces(rig)
        for minute in range(1, minutes + 1):
            start = time.monotonic()
            for frame in range(1, 57 * RATE + 1):
                skips = frame > RUSH_FROM and frame % RUSH_FRAMES == 0
                rig.publish(next(stream), 10**9 * SKIP_SECONDS if skips else 10**9 // RATE)
                rig.spin(max(start + frame / RATE - time.monotonic(), 0.002))
            rows.append(measure(rig))
            answered += len(rig.faces)
            ids.update(face.id for message in rig.faces for face in message.faces)
            rig.faces.clear()
            rig.reports.clear()
            print(minute, rows[-1], f"{len(ids)} ids, {len(rig.events)} events", flush=True)
        rig.process.send_signal(signal.SIGINT)
        rig.spin(1)
        print(f"{answered} of {minutes * 60 * RATE} frames were answered")
        events = rig.all_events
        print(dict(Counter(event.kind for event in events)), rig.log(), sep="\n")
        still_open = Counter((ENDS[e.kind], e.face_id, e.target) for e in events if e.kind in ENDS)
        still_open.subtract(
            (e.kind, e.face_id, e.target) for e in events if e.kind in ENDS.values()
        )
    # From the third minute: gaze is remembered for half a minute and tf frames for one.
    slack = {"kB": 5000}
    faults = [
        name
        for name, then in rows[min(2, minutes - 1)].items()
        if rows[-1][name] > then + slack.get(name, 0)
    ]
    faults += ["events without an end"] * (any(still_open.values()) or not still_open)
    sys.exit(f"not flat: {faults}" if faults else 0)


if __name__ == "__main__":
    main()
