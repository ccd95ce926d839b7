"""Picks, rays and calibration on the labelled looks of the real clips."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from clips import ROUNDING, Person, Span
from datasets import Array, Row, angle_deg, write_lines
from picks import Score
from rays import axes, median_ray, off_by
from replay import balls, calibrate, events, moved, replay

STARE_SECONDS, DOWN_SECONDS, CALIBRATION_SECONDS = 1.5, 1.2, 3.0
BALL_DISTANCE, RIVAL_DISTANCE = 0.67, 0.25
# The ball's index among the targets, between its rivals.
BALL = 1
# Beyond a rival, which is 20° from the ball.
LENS_ASIDE_DEG = 35
STRAY_DEG = 10


@dataclass
class Trial:
    person: Person
    look: Span
    window: Span

    def has_glance(self) -> bool:
        return any(self.window.overlaps(glance) for glance in self.person.labelled("glance"))

    def __str__(self) -> str:
        return f"{self.person.name} {self.window.start:.2f} to {self.window.end:.2f} s"


def trials(people: list[Person], kind: str, at_least: float, seconds: float) -> list[Trial]:
    return [
        Trial(person, look, window)
        for person in people
        for look in person.labelled(kind, at_least)
        for window in look.windows(seconds)
    ]


def stares(people: list[Person], with_glance: bool = False) -> list[Trial]:
    every = trials(people, "stare", STARE_SECONDS, STARE_SECONDS)
    return [trial for trial in every if trial.has_glance() == with_glance]


def looks_down(people: list[Person]) -> list[Trial]:
    return trials(people, "down", DOWN_SECONDS, STARE_SECONDS)


def not_looks(people: list[Person]) -> list[Trial]:
    """Closed and moving eyes, which must pick nothing."""
    return [t for kind in ("closed", "moving") for t in trials(people, kind, 0, STARE_SECONDS)]


def shift_from_lens(eyes: Array, ray: Array) -> Array:
    """Moves a face sideways, at its distance, until its ray passes well clear of the lens."""
    if angle_deg(ray, -eyes) >= LENS_ASIDE_DEG:
        return np.zeros(3)
    to_lens = off_by(ray, np.array([0, LENS_ASIDE_DEG]))
    return np.asarray(-np.linalg.norm(eyes) * to_lens - eyes)


def play(trial: Trial, scratch: Path, lens_aside: bool, lead_in: bool) -> list[Row]:
    """The window's events, with a ball on its median ray and a rival on either side."""
    person, window = trial.person, trial.window
    if not (gaze := person.median_gaze(window)):
        return []
    eyes, ray = gaze
    shift = shift_from_lens(eyes, ray) if lens_aside else np.zeros(3)
    ball, left = eyes + shift + BALL_DISTANCE * ray, axes(ray)[2]
    targets = balls((ball + side * RIVAL_DISTANCE * left for side in (-1, 0, 1)), scratch)
    shown = Span(window.kind, 0, window.end, window.at_lens) if lead_in else window
    lines = (
        line | {"faces": [moved(face, shift) for face in line["faces"]]}
        for line in person.during(shown)
    )
    found: list[Row] = []
    for event in events(replay(lines, scratch, *targets)[person.name]):
        # A look picks once, so a pick in the lead-in stands while its look lasts.
        if event["kind"] == "object_look_ended" and event["time"] < window.start:
            found.clear()
        # Before the labelled look, the person may really have looked where a rival is.
        elif trial.look.holds(event["time"]) or event.get("target") == str(BALL):
            found.append(event)
    return found


def picks(
    given: list[Trial], scratch: Path, lens_aside: bool = True, lead_in: bool = False
) -> tuple[Score, list[Trial]]:
    """Also returns the trials that were not right. One without any ray is among them."""

    def alone(trial: Trial) -> tuple[int, list[Row]]:
        return BALL, play(trial, Path(tempfile.mkdtemp(dir=scratch)), lens_aside, lead_in)

    # Each trial has its own targets, and so its own process, whose start takes most of the time.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        played = list(pool.map(alone, given))
    missed = [trial for trial, one in zip(given, played, strict=True) if not Score.of([one]).right]
    return Score.of(played), missed


def published(people: list[Person], scratch: Path) -> list[Person]:
    """The same people, after attention has run on their whole clips without targets."""
    played = replay((line for person in people for line in person.lines), scratch)
    return [Person(person.name, person.spans, played[person.name]) for person in people]


def rays_of(lines: list[Row]) -> list[list[float]]:
    return [face["direction"] for line in lines for face in line["faces"] if face["direction"]]


def long_looks(people: list[Person], kind: str, at_least: float) -> Iterator[list[Row]]:
    """The lines of each, without its glances."""
    for person in people:
        for look in person.labelled(kind, at_least):
            yield [line for line in person.during(look) if person.kind_at(line["time"]) != "glance"]


def share_with_ray(people: list[Person], kind: str, at_least: float, scratch: Path) -> float:
    looks = long_looks(published(people, scratch), kind, at_least)
    lines = [line for look in looks for line in look]
    return len(rays_of(lines)) / len(lines)


def share_of_stray_rays(people: list[Person], scratch: Path) -> float:
    """Published rays more than `STRAY_DEG` from the median of their whole stare."""
    looks = long_looks(published(people, scratch), "stare", STARE_SECONDS)
    each = (np.array(rays) for rays in map(rays_of, looks) if rays)
    angles = np.concatenate([angle_deg(rays, median_ray(rays)) for rays in each])
    return float((angles > STRAY_DEG).mean())


def eyes_by_label(people: list[Person], scratch: Path) -> dict[str, Counter[str]]:
    """Counts the frames of each label by their `eyes`."""

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for person in published(people, scratch):
        for line in person.lines:
            if kind := person.kind_at(line["time"]):
                counts[kind][line["faces"][0]["eyes"] if line["faces"] else "no face"] += 1
    return counts


def calibration_looks(people: list[Person]) -> list[Trial]:
    """Glances included: people make them when they are asked to look, too."""
    return trials(people, "stare", CALIBRATION_SECONDS, CALIBRATION_SECONDS)


def is_taken(trial: Trial, scratch: Path) -> bool:
    """By `calibrate`, as a look at the lens if it is one, and else at a point on its median ray."""
    window = trial.window
    if not (gaze := trial.person.median_gaze(window)):
        return False
    eyes, ray = gaze
    target = "lens" if window.at_lens else ",".join(map(str, eyes + BALL_DISTANCE * ray))
    file = write_lines(scratch / "clip.jsonl", trial.person.lines)
    return bool(
        calibrate([("--during", file, window.start, window.end - ROUNDING, target)], scratch)
    )
