"""Eyes that scan or sweep over a row of objects, with the noise of real stares."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from clips import Person
from datasets import Array, Row, angle_deg
from picks import Layout, Score
from rays import errors_from, off_by, unit, upright_head
from real_looks import STARE_SECONDS
from replay import events, measured, moved, replay, with_ray
from scipy.spatial.transform import Rotation

RATES = (2, 5, 10, 15, 30)
ROW = Layout(0.25)
# How far the eyes stray from the row's middle: along it, up and down, and across it, in metres.
REACH = np.array([0.65, 0, 0.2])
SHORTEST_JUMP_DEG = 10
STEADY_SECONDS = 4


@dataclass(frozen=True)
class Movement:
    rest_seconds: tuple[float, float]
    speed_deg: tuple[float, float]
    # The other places are anywhere around the row.
    share_on_objects: float


SCAN = Movement((0.15, 0.5), (300, 300), 0.6)
SLOW_SWEEP = Movement((0, 0), (20, 20), 0)
FAST_SWEEP = Movement((0, 0), (30, 120), 0)


@dataclass
class Noise:
    """A real stare's frames, with the face moved behind the row and turned to its middle."""

    rate: float
    faces: list[list[Row]]
    # Of each frame's measured ray, from the stare's median.
    residuals_deg: Array

    def lines(self, source: str, times: Array, gaze: Array, first: int = 0) -> Iterator[Row]:
        """The stare runs in a loop from its frame `first`, at its own pace."""
        frames = (first + (times * self.rate).round().astype(int)) % len(self.faces)
        rays = off_by(gaze, self.residuals_deg[frames])
        for time, frame, ray in zip(times.tolist(), frames, rays, strict=True):
            faces = [with_ray(face, ray) for face in self.faces[frame]]
            yield {"source": source, "time": time, "faces": faces}


def noise_of(lines: list[Row], eyes: Array, ray: Array) -> Noise:
    turn = upright_head(ROW.place(2) - ROW.eyes()) * upright_head(ray).inv()

    def placed(face: Row) -> Row:
        head = (turn * Rotation.from_quat(face["head"])).as_quat().tolist()
        return moved(face, ROW.eyes() - eyes) | {"id": "a", "head": head}

    residuals = np.zeros((len(lines), 2))
    for residual, line in zip(residuals, lines, strict=True):
        if line["faces"] and (seen := measured(line["faces"][0])):
            residual[:] = errors_from(ray, np.array(seen["direction"]))
    rate = (len(lines) - 1) / (lines[-1]["time"] - lines[0]["time"])
    return Noise(rate, [list(map(placed, line["faces"])) for line in lines], residuals)


def real_noise(people: list[Person]) -> list[Noise]:
    return [
        noise_of(person.during(stare), *gaze)
        for person in people
        for stare in person.labelled("stare", STARE_SECONDS)
        if (gaze := person.median_gaze(stare))
    ]


def places(movement: Movement, random: np.random.Generator) -> Iterator[Array]:
    """Directions from the eyes. No two in succession have the same nearest object."""
    objects = unit(ROW.places() - ROW.eyes())
    last = objects[random.integers(len(objects))]
    while True:
        around = unit(ROW.place(2) + REACH * random.uniform(-1, 1, 3) - ROW.eyes())
        place = random.choice(objects) if random.random() < movement.share_on_objects else around
        is_another = np.argmax(objects @ place) != np.argmax(objects @ last)
        if is_another and angle_deg(place, last) >= SHORTEST_JUMP_DEG:
            yield (last := place)


def path(movement: Movement, times: Array, random: np.random.Generator) -> Array:
    """The true gaze at these times, in straight strokes from place to place."""
    route = places(movement, random)
    corners, reached = [next(route)], [0.0]
    while reached[-1] <= times[-1]:
        here, there = corners[-1], next(route)
        leaves = reached[-1] + random.uniform(*movement.rest_seconds)
        stroke = float(angle_deg(here, there)) / random.uniform(*movement.speed_deg)
        corners += [here, there]
        reached += [leaves, leaves + stroke]
    # Along great circles, so that the speed stays the same throughout a stroke.
    index = np.searchsorted(reached, times, side="right") - 1
    start, end = np.array(corners)[index], np.array(corners)[index + 1]
    done = ((times - np.take(reached, index)) / np.diff(reached)[index])[:, None]
    arc = np.radians(angle_deg(start, end)).clip(1e-9)[:, None]
    return unit(np.sin((1 - done) * arc) * start + np.sin(done * arc) * end)


def false_picks(
    noises: list[Noise], movement: Movement, rate: int, scratch: Path, minutes: float = 10
) -> int:
    """The stares share the minutes equally."""
    random = np.random.default_rng(rate)
    times = np.arange(0, 60 * minutes / len(noises), 1 / rate)
    lines = (
        line
        for index, noise in enumerate(noises)
        for line in noise.lines(str(index), times, path(movement, times, random))
    )
    played = replay(lines, scratch, *ROW.targets(scratch))
    return sum(len(events(own, "object_picked")) for own in played.values())


def steady_picks(noises: list[Noise], rate: int, scratch: Path) -> Score:
    """A long look at each object with the same noise: never to pick would also be no false pick."""
    times = np.arange(0, STEADY_SECONDS, 1 / rate)
    lines = (
        line
        for index, noise in enumerate(noises)
        for meant, gaze in enumerate(ROW.places() - ROW.eyes())
        for line in noise.lines(f"{meant} {index}", times, gaze, meant * len(noise.faces) // 5)
    )
    played = replay(lines, scratch, *ROW.targets(scratch))
    return Score.of([(int(source.split()[0]), events(own)) for source, own in played.items()])
