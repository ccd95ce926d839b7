"""Measures ids, pictures and engagement on real faces, through the whole pipeline.

./run python benchmarks/lobby.py DATA [--split NAME] [--rows A,B]
"""

import argparse
import csv
import itertools
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from clips import LABELS
from datasets import CACHE, Row, build_cache, cached, prap_gaze
from lobby_scenes import (
    FOV_DEG,
    SIZE,
    WALL,
    Figure,
    frames_of,
    head_of,
    placed,
    seen_from,
    write_video,
)
from PIL import Image as Picture
from plots import table
from replay import events

# In a `london` portrait: the head's box in pixels, and its height and the picture's in metres.
HEAD_BOX, HEAD_HEIGHT, PORTRAIT_HEIGHT = (130, 60, 410, 460), 0.29, 0.39
# The width of an adult's face at 3 m, in pixels of a 720p camera of 70°.
WIDTH_AT_3_M = 44
VIDEO_SUFFIXES = (".mp4", ".mov", ".gif")
# How many people show their face, in the clips where that is not one. Model-labelled.
PEOPLE = {
    "backs_and_empty_room.mp4": 0,
    "children_at_a_table.mp4": 3,
    "circle_of_profiles.mp4": 4,
    "looking_at_a_toy.mp4": 2,
    "three_walk_up.gif": 3,
    "two_people.gif": 2,
}
Scene = Callable[[], Iterable[Picture.Image]]


@dataclass
class Lobby:
    data: Path
    split: str

    @cached_property
    def people(self) -> list[str]:
        with (self.data / "london/labels.csv").open() as file:
            rows = csv.DictReader(file)
            return sorted({row["person"] for row in rows if row["split"] == self.split})

    @cached_property
    def room(self) -> Picture.Image:
        clip = self.data / "clips/backs_and_empty_room.mp4"
        return frames_of(clip, 1, "trim=end_frame=1,scale={}:{}".format(*SIZE))[0]

    @cached_property
    def clips(self) -> dict[str, str]:
        """The field of view of each clip that has a person of this split."""
        with LABELS.open() as file:
            rows = csv.DictReader(file)
            return {row["clip"]: row["fov_deg"] for row in rows if row["split"] == self.split}

    def lines(self, clip: str) -> list[Row]:
        fov = self.clips.get(clip, 70)
        return cached(
            build_cache() / f"lobby-{clip.replace('/', '-')}-{fov}.jsonl",
            lambda: prap_gaze("analyze", self.data / "clips" / clip, "--fov", fov),
        )

    def portrait(self, person: str, expression: str = "neutral") -> Picture.Image:
        return Picture.open(self.data / f"london/images/{person}_{expression}_front.jpg")

    def head(self, person: str, x: float, distance: float, expression: str = "neutral") -> Figure:
        return Figure(
            head_of(self.portrait(person, expression), HEAD_BOX), HEAD_HEIGHT, x, distance
        )

    def file(self, name: str) -> Path:
        """Videos are kept, since they do not depend on the build."""
        CACHE.mkdir(parents=True, exist_ok=True)
        return CACHE / f"lobby-{self.split}-{name.replace('/', '-')}.avi"

    def analyze(self, scenes: dict[str, Scene], rate: int) -> list[list[Row]]:
        """The lines of each scene."""
        for name, frames in scenes.items():
            if not self.file(name).exists():
                write_video(self.file(name), frames(), rate)
        return by_source(prap_gaze("analyze", *map(self.file, scenes), "--fov", FOV_DEG))


def by_source(lines: Iterable[Row]) -> list[list[Row]]:
    return [list(own) for _, own in itertools.groupby(lines, lambda line: line["source"])]


def ids(lines: Iterable[Row]) -> set[str]:
    return {face["id"] for line in lines for face in line["faces"]}


def strangers(lobby: Lobby) -> tuple[int, int, int]:
    """One person after another in the same spot, each for 1 s, and 1 s apart.

    Returns how many got the id of the one before, how many any earlier id, and of how many.
    """

    def queue(seed: int) -> Iterator[Picture.Image]:
        for person in np.random.default_rng(seed).permutation(lobby.people):
            yield from [placed(lobby.room, [lobby.head(person, 0, 1.2)])] * 5 + [lobby.room] * 4

    last = earlier = trials = 0
    for lines in lobby.analyze({f"queue{seed}": partial(queue, seed) for seed in range(4)}, 5):
        visits = [ids(lines[start : start + 5]) for start in range(0, len(lines), 9)]
        for index in (index for index in range(1, len(visits)) if visits[index]):
            last += bool(visits[index] & visits[index - 1])
            earlier += bool(visits[index] & set().union(*visits[:index]))
            trials += 1
    return last, earlier, trials


def returns(lobby: Lobby) -> tuple[int, int]:
    """Who comes back after 1 to 9 s, elsewhere and smiling: how many keep their id, of how many."""

    def visit(index: int, person: str) -> Iterator[Picture.Image]:
        yield from [placed(lobby.room, [lobby.head(person, -0.2, 1.2)])] * 3
        yield from [lobby.room] * 3 * (1 + index % 9)
        yield from [placed(lobby.room, [lobby.head(person, 0.3, 1.5, "smiling")])] * 3

    scenes: dict[str, Scene] = {
        f"return{person}": partial(visit, index, person)
        for index, person in enumerate(lobby.people)
    }
    played = lobby.analyze(scenes, 3)
    return sum(len(ids(lines)) == 1 and bool(lines[-1]["faces"]) for lines in played), len(played)


def spare_ids(lobby: Lobby, clip: str) -> int:
    """Ids beyond the clip's people: a false face, or somebody's second id."""
    return len(ids(lobby.lines(clip))) - PEOPLE.get(clip, 1)


def pan_deg(time: float, speed_deg: float, reach_deg: float) -> float:
    """Stands for a second, then swings from side to side."""
    swept = max(0, time - 1) * speed_deg + reach_deg
    return reach_deg - abs(swept % (4 * reach_deg) - 2 * reach_deg)


def panning(wall: Picture.Image, speed_deg: float, rate: int, reach_deg: float) -> Scene:
    """Six seconds, with exposures of 5 ms."""
    exposures = (time + np.linspace(0, 0.005, 3) for time in np.arange(6 * rate) / rate)
    return lambda: (
        seen_from(wall, (pan_deg(time, speed_deg, reach_deg) for time in times))
        for times in exposures
    )


def with_one_id(lines: list[Row], bearings: Callable[[float], list[float]]) -> int:
    """How many people have one id, which nobody else has. `bearings` are theirs at a time."""
    pairs = set()
    for line in lines:
        for face in line["faces"]:
            bearing = np.arctan2(face["origin"][0], face["origin"][2])
            misses = np.abs(np.subtract(bearings(line["time"]), bearing))
            # Where two overlap, the bearing does not tell who it is.
            if np.sort(misses)[1] > 0.1:
                pairs.add((face["id"], int(misses.argmin())))
    id_counts, person_counts = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    return sum(id_counts[id_] == person_counts[person] == 1 for id_, person in pairs)


def ids_in_pans(lobby: Lobby) -> tuple[int, int]:
    """How many have one id of their own, in groups of three; and of how many."""
    places, distance = (-0.45, 0, 0.45), 1.5

    def group(first: int) -> Iterable[Picture.Image]:
        three = zip(lobby.people[first:], places, strict=False)
        heads = (lobby.head(person, x, distance) for person, x in three)
        return panning(placed(lobby.room.resize(WALL), heads), 120, 15, 30)()

    def bearings(time: float) -> list[float]:
        return list(np.arctan2(places, distance) - np.radians(pan_deg(time, 120, 30)))

    scenes: dict[str, Scene] = {f"pan{first}": partial(group, first) for first in (0, 3, 6, 9)}
    return sum(with_one_id(lines, bearings) for lines in lobby.analyze(scenes, 15)), 3 * len(scenes)


def ids_of_walkers(lobby: Lobby) -> tuple[int, int]:
    """The same for groups of six, who cross the view in both directions at 1.5 m/s."""

    def places(time: float) -> list[tuple[float, float]]:
        return [((-1) ** i * (1.5 * time - 1.4 - 0.8 * i), 1.5 + 0.5 * (i % 2)) for i in range(6)]

    def group(first: int) -> Iterator[Picture.Image]:
        for time in np.arange(25) / 5:
            six = zip(lobby.people[first:], places(time), strict=False)
            yield placed(lobby.room, (lobby.head(person, *place) for person, place in six))

    def bearings(time: float) -> list[float]:
        return [np.arctan2(*place) for place in places(time)]

    scenes: dict[str, Scene] = {f"walk{first}": partial(group, first) for first in (0, 6, 12, 18)}
    return sum(with_one_id(lines, bearings) for lines in lobby.analyze(scenes, 5)), 6 * len(scenes)


def photographs(lobby: Lobby) -> tuple[list[float], int]:
    """On a wall at 0.8 to 2.4 m, before a still camera and one that pans at 10°/s or 40°/s.

    Returns when each is a picture for good, and how many were engaged.
    """

    def photograph(index: int, person: str) -> Iterable[Picture.Image]:
        print_ = Figure(lobby.portrait(person), PORTRAIT_HEIGHT, 0.1, 0.8 + 0.2 * index)
        return panning(placed(lobby.room.resize(WALL), [print_]), (0, 10, 40)[index % 3], 10, 15)()

    scenes: dict[str, Scene] = {
        f"photo{index}": partial(photograph, index, person)
        for index, person in enumerate(lobby.people[:9])
    }
    played = lobby.analyze(scenes, 10)

    def counts_until(lines: list[Row]) -> float:
        counting = (line for line in lines if not all(f["is_picture"] for f in line["faces"]))
        return float(max((line["time"] for line in counting), default=0))

    return list(map(counts_until, played)), sum(bool(events(one, "engaged")) for one in played)


def people_taken_for_pictures(lobby: Lobby) -> list[str]:
    """The clips, as they are and shrunk to 3 m, in which any face is ever a picture."""
    wrong = []
    for clip in lobby.clips:
        lines = lobby.lines(clip)
        if not (far := lobby.file(f"far-{clip}")).exists():
            widths = defaultdict(list)
            for face in (face for line in lines for face in line["faces"]):
                widths[face["id"]].append(face["box"][2])
            scale = min(1, WIDTH_AT_3_M / np.median(max(widths.values(), key=len)))
            shrink = f"scale=2*trunc(iw*{scale}/2):-2,pad=max(iw\\,480):max(ih\\,360):-1:-1:gray"
            source = ["ffmpeg", "-v", "error", "-i", str(lobby.data / "clips" / clip), "-an"]
            subprocess.run([*source, "-vf", shrink, "-c:v", "mjpeg", "-q:v", "4", far], check=True)
        for name, own in [
            (clip, lines),
            (f"{clip} at 3 m", prap_gaze("analyze", far, "--fov", 30)),
        ]:
            if any(face["is_picture"] for line in own for face in line["faces"]):
                wrong.append(name)
    return wrong


def engagement(lobby: Lobby) -> tuple[int, list[float | None]]:
    """The talkers walk at 1.2 m/s and 1.2 m, with their eyes on the lens. As visitors they stop.

    Returns how many passers-by were engaged, and each visitor's seconds from stopping to `engaged`.
    """
    talkers, rate, stops = [clip for clip in lobby.clips if "talkers" in clip], 15, 0.7

    def walk(clip: str, until: float) -> Iterator[Picture.Image]:
        path = lobby.data / "clips" / clip
        x, y, width, height = prap_gaze("analyze", path, "--fov", 30)[0]["faces"][0]["box"]
        box = (x - 0.3 * width, y - 0.4 * height, x + 1.3 * width, y + 1.15 * height)
        for index, frame in enumerate(frames_of(path, rate)):
            along = 1.2 * (min(index / rate, until) - stops)
            yield placed(lobby.room, [Figure(head_of(frame, box), 0.28, along, 1.2)])

    passing, visiting = (
        lobby.analyze({f"{name}-{clip}": partial(walk, clip, until) for clip in talkers}, rate)
        for name, until in [("pass", 9), ("visit", stops)]
    )
    engaged = (events(lines, "engaged") for lines in visiting)
    delays = [found[0]["time"] - stops if found else None for found in engaged]
    return sum(bool(events(lines, "engaged")) for lines in passing), delays


def identity_rows(lobby: Lobby) -> Iterator[list[str]]:
    last, earlier, trials = strangers(lobby)
    yield ["Strangers who get the id of who left 1 s before", f"{last} of {trials}"]
    yield ["The same for anybody's of the last 10 s", f"{earlier} of {trials}"]
    yield ["People who keep their id when they come back", "{} of {}".format(*returns(lobby))]


def clip_rows(lobby: Lobby) -> Iterator[list[str]]:
    files = sorted((lobby.data / "clips").glob("*.*"))
    spare = {f.name: spare_ids(lobby, f.name) for f in files if f.suffix in VIDEO_SUFFIXES}
    wrong = ", ".join(f"{count:+} in {clip}" for clip, count in spare.items() if count)
    yield [f"Ids beyond the people, in {len(spare)} real clips of both splits", wrong or "none"]


def motion_rows(lobby: Lobby) -> Iterator[list[str]]:
    yield ["People with one id through pans of 120°/s", "{} of {}".format(*ids_in_pans(lobby))]
    yield ["Walkers with one id at 5 frames a second", "{} of {}".format(*ids_of_walkers(lobby))]


def picture_rows(lobby: Lobby) -> Iterator[list[str]]:
    seconds, engaged = photographs(lobby)
    yield ["Seconds until a photograph stops counting", ", ".join(f"{s:.1f}" for s in seconds)]
    yield ["Photographs that were engaged", f"{engaged} of {len(seconds)}"]
    wrong = ", ".join(people_taken_for_pictures(lobby)) or "none"
    yield [f"Of {len(lobby.clips)} real clips, those with a person taken for a picture", wrong]


def engagement_rows(lobby: Lobby) -> Iterator[list[str]]:
    passers_by, delays = engagement(lobby)
    yield ["Passers-by who were engaged", f"{passers_by} of {len(delays)}"]
    shown = ("never" if delay is None else f"{delay:.1f}" for delay in delays)
    yield ["Seconds from a visitor's stop to `engaged`", ", ".join(shown)]


ROWS = {
    "identity": identity_rows,
    "clips": clip_rows,
    "motion": motion_rows,
    "pictures": picture_rows,
    "engagement": engagement_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the real data sets")
    parser.add_argument("--split", default="test", choices=["develop", "test"])
    parser.add_argument("--rows", default=",".join(ROWS), help="some of %(default)s")
    given = parser.parse_args()
    lobby = Lobby(given.data, given.split)
    table(["Measure", "Result"], (row for x in given.rows.split(",") for row in ROWS[x](lobby)))


if __name__ == "__main__":
    main()
