"""What automatic calibration learns from looks that nobody asked for, and what it must not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

import numpy as np
from calibration import Errors, LabelledPicture, true_ray
from datasets import Array, Row, angle_deg, direction
from picks import FRAMES, RATE, Layout, Score, held
from rays import off_by, unit
from replay import as_lines, balls, events, made_up_face, moved, replay

UNASKED, FURTHER = 20, 20
TABLE = Layout(0.25)
EYES = TABLE.eyes()
GRID = np.array(
    [place + np.array([0, 0, depth]) for depth in (-0.25, 0, 0.25) for place in TABLE.places()[1:4]]
)
# Pitch and yaw of the targets for `columbia`. The lens is the one in the middle.
COLUMBIA_GRID = list(product((-10, 0, 10), (-15, 0, 15)))
BESIDE_THE_LENS = {"left": (0, 15), "right": (0, -15), "above": (15, 0), "below": (-15, 0)}


@dataclass(frozen=True)
class Spread:
    """Standard deviations of the error's pitch and yaw, in degrees."""

    # A person's own offset, and what is new in every look.
    offset: tuple[float, float]
    look: tuple[float, float]
    # What the network claims.
    sigma_deg: float = 4.0


# Its looks err by what no calibration can explain on `columbia`.
USUAL = Spread((4.0, 1.5), (2.2, 1.4))
# By all that `columbia`'s errors vary within a person, whose head turns up to 30°.
TURNING = Spread(USUAL.offset, (3.2, 3.7), 4.7)
# So exact that no ray from 15° aside comes near the lens unless a calibration pulls it there.
EXACT = Spread((0.0, 0.0), (1.0, 1.0))


@dataclass
class Look:
    true: Array
    # With the ray that the network measures, before jitter.
    face: Row
    # The index of the target that it is at, if any.
    meant: int | None = None
    frames: int = RATE


def play(
    people: Sequence[Sequence[Look]], places: Array, scratch: Path
) -> Iterator[list[tuple[Look, list[Row]]]]:
    """Each person's looks, one straight after another, with the lines that come of each."""
    random, lines = np.random.default_rng(0), []
    for index, looks in enumerate(people):
        rays = (np.array(look.face["direction"]) for look in looks)
        each = (
            held(look.face, ray, look.frames, random) for look, ray in zip(looks, rays, strict=True)
        )
        lines += as_lines(str(index), (face for faces in each for face in faces), RATE)
    played = replay(lines, scratch, *balls(places, scratch))
    for index, looks in enumerate(people):
        own = iter(played[str(index)])
        yield [(look, list(islice(own, look.frames))) for look in looks]


def further_errors(people: Sequence[list[tuple[Look, list[Row]]]]) -> Errors:
    """In the last frame of each look after the unasked ones."""
    further = (pair for person in people for pair in person[UNASKED:])
    return Errors.of(
        (look.true, look.face["direction"], lines[-1]["faces"][0]) for look, lines in further
    )


def made_up_look(
    toward: Array, offset_deg: Array, spread: Spread, random: np.random.Generator
) -> Look:
    """The head turns half of the way."""
    ray = off_by(toward, random.normal(offset_deg, spread.look))
    return Look(toward, made_up_face(EYES, ray, spread.sigma_deg, unit(toward) + direction(0, 0)))


def on_the_grid(spread: Spread, scratch: Path, count: int = 60) -> Score:
    """Picks on a table, after looks at random objects and, one time in five, at the robot."""
    random, people = np.random.default_rng(0), []
    for _ in range(count):
        offset = random.normal(0, spread.offset)
        looks: list[Look] = []
        while len(looks) < UNASKED + len(GRID):
            is_unasked = len(looks) < UNASKED
            meant = (
                None if is_unasked and random.random() < 0.2 else int(random.integers(len(GRID)))
            )
            if not looks or meant != looks[-1].meant:
                toward = -EYES if meant is None else GRID[meant] - EYES
                look = made_up_look(toward, offset, spread, random)
                looks.append(Look(look.true, look.face, meant, RATE if is_unasked else FRAMES))
        people.append(looks)
    further = (pair for person in play(people, GRID, scratch) for pair in person[UNASKED:])
    return Score.of(
        [(look.meant, events(lines)) for look, lines in further if look.meant is not None]
    )


def shuffled(pictures: list[LabelledPicture], random: np.random.Generator) -> list[LabelledPicture]:
    """As far as possible, no two in succession look at the same place: they would be one look."""
    left = [pictures[index] for index in random.permutation(len(pictures))]
    order = [left.pop()]
    while left:
        others = (i for i, picture in enumerate(left) if picture.gaze_deg != order[-1].gaze_deg)
        order.append(left.pop(next(others, 0)))
    return order


def on_columbia(
    people: list[list[LabelledPicture]], between_targets: bool, scratch: Path, orders: int = 3
) -> Errors:
    """Each picture is a look of 1 s, and none is shown twice.

    Further looks between the targets show a correction that merely pulls each ray to the nearest.
    """
    random, played = np.random.default_rng(0), []
    for pictures in people:
        eyes = np.median([picture.face["origin"] for picture in pictures], axis=0)
        at_targets = [picture for picture in pictures if picture.gaze_deg in COLUMBIA_GRID]
        between = [picture for picture in pictures if picture.gaze_deg not in COLUMBIA_GRID]
        trials = []
        for _ in range(orders):
            first, others = shuffled(at_targets, random), shuffled(between, random)
            further = others if between_targets else first[UNASKED:]
            trials.append(
                [
                    Look(
                        shown.truth(), moved(shown.face, eyes - shown.face["origin"]) | {"id": "a"}
                    )
                    for shown in first[:UNASKED] + further[:FURTHER]
                ]
            )
        places = np.array([eyes + true_ray(gaze, eyes) for gaze in COLUMBIA_GRID if any(gaze)])
        played += list(play(trials, places, scratch))
    return further_errors(played)


@dataclass
class Harm:
    errors: Errors
    robot_looks: int
    looks: int

    def __str__(self) -> str:
        return f"{self.errors.growth_deg:+.2f}°, {self.robot_looks} in {self.looks}"


def harm(
    gaze: Callable[[np.random.Generator], Array],
    places: Array,
    spread: Spread,
    count: int,
    scratch: Path,
) -> Harm:
    """To people whose every look is drawn from `gaze`, which is never at anything known."""
    random = np.random.default_rng(0)
    people = [
        [made_up_look(gaze(random), offset, spread, random) for _ in range(UNASKED + FURTHER)]
        for offset in random.normal(0, spread.offset, (count, 2))
    ]
    played = list(play(people, places, scratch))
    looks = [lines for person in played for _, lines in person]
    started = sum(len(events(lines, "robot_look_started")) for lines in looks)
    return Harm(further_errors(played), started, len(looks))


def at_nothing_known(spread: Spread, scratch: Path, count: int = 20) -> Harm:
    """Random looks, at least 15° from the lens and 8° from each of three objects."""
    places = TABLE.places()[1:4]

    def gaze(random: np.random.Generator) -> Array:
        while True:
            ray = direction(random.uniform(-55, 20), random.uniform(-45, 45))
            if angle_deg(ray, -EYES) >= 15 and angle_deg(ray, places - EYES).min() >= 8:
                return ray

    return harm(gaze, places, spread, count, scratch)


def beside_the_lens(side: str, spread: Spread, scratch: Path, count: int = 10) -> Harm:
    ray = direction(*BESIDE_THE_LENS[side])
    return harm(lambda _: ray, np.empty((0, 3)), spread, count, scratch)
