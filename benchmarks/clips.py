"""The real clips: their labels, and what the whole pipeline measures in them.

`clip_labels.csv` is model-labelled: a vision model read sheets of eye crops, never the rays. What
it could not tell has no label. A span lasts from `start` to just before `end`, in seconds. `x` and
`y` choose among several faces, in pixels, `fov_deg` is a guess, and an empty `at_lens` is unknown.

| `kind` | The eyes |
|---|---|
| `stare` | stay on one thing, through blinks, talk and grimaces |
| `down` | stay on one thing or place below them |
| `blink` | blink, from the first frame to the last in which the lids cover part of the pupil |
| `glance` | drop for up to 0.5 s within a stare: a glance down, or a slow half blink |
| `closed` | are closed for longer than a blink |
| `hidden` | are behind something |
| `moving` | jump about, with no rest longer than 0.5 s |
"""

import csv
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from datasets import Array, Row, cached, prap_gaze
from plots import figure, save
from rays import errors_from, median_ray
from replay import measured

LABELS = Path(__file__).with_name("clip_labels.csv")
# How far from its label's `x` and `y` a face may be, in pixels.
REACH = 110
# The labels' times are rounded to this, in seconds.
ROUNDING = 0.001
COLOURS = {
    "stare": "C2",
    "down": "C0",
    "blink": "C3",
    "glance": "C1",
    "closed": "C4",
    "hidden": "C7",
    "moving": "C8",
}


@dataclass(frozen=True)
class Span:
    kind: str
    start: float
    end: float
    at_lens: bool

    def holds(self, time: float) -> bool:
        return self.start <= time + ROUNDING < self.end

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def lasts(self, seconds: float) -> bool:
        return self.end - self.start + ROUNDING >= seconds

    def windows(self, seconds: float) -> list["Span"]:
        """Half-overlapping parts of this length; a shorter span is its own only one."""
        spare = max(0, self.end - self.start + ROUNDING - seconds)
        starts = (self.start + i * seconds / 2 for i in range(int(2 * spare / seconds) + 1))
        return [replace(self, start=start, end=min(start + seconds, self.end)) for start in starts]


@dataclass
class Person:
    name: str
    spans: list[Span]
    # The clip's lines, without other people's faces.
    lines: list[Row]

    def labelled(self, kind: str, at_least: float = 0) -> list[Span]:
        return [span for span in self.spans if span.kind == kind and span.lasts(at_least)]

    def kind_at(self, time: float) -> str | None:
        """A blink or a glance wins over the look that it is part of."""
        holding = (span for span in self.spans if span.holds(time))
        shortest = min(holding, key=lambda span: span.end - span.start, default=None)
        return shortest.kind if shortest else None

    def during(self, span: Span) -> list[Row]:
        return [line for line in self.lines if span.holds(line["time"])]

    def median_gaze(self, span: Span) -> tuple[Array, Array] | None:
        """The median origin and measured ray, if there is any ray."""
        faces = [face for line in self.during(span) for face in line["faces"]]
        rays = [ray["direction"] for ray in map(measured, faces) if ray]
        if not rays:
            return None
        return np.median([face["origin"] for face in faces], axis=0), median_ray(np.array(rays))


def own_face(faces: list[Row], label: Row) -> list[Row]:
    """The face at the label's place, or without one the largest; none if it was not found."""
    if not label["x"]:
        return sorted(faces, key=lambda face: face["box"][2])[-1:]

    def distance(face: Row) -> float:
        x, y, width, height = face["box"]
        return math.hypot(x + width / 2 - float(label["x"]), y + height / 2 - float(label["y"]))

    return [face for face in sorted(faces, key=distance)[:1] if distance(face) <= REACH]


def labelled_people(data: Path, split: str, cache: Path) -> list[Person]:
    labels = defaultdict(list)
    with LABELS.open() as file:
        for row in csv.DictReader(file):
            if row["split"] == split:
                labels[row["person"]].append(row)
    people = []
    for name, rows in labels.items():
        clip, fov = rows[0]["clip"], rows[0]["fov_deg"]
        analyze = partial(prap_gaze, "analyze", data / "clips" / clip, "--fov", fov)
        lines = [
            line | {"source": name, "faces": own_face(line["faces"], rows[0])}
            for line in cached(cache / f"{clip}-{fov}.jsonl", analyze)
        ]
        spans = [
            Span(row["kind"], float(row["start"]), float(row["end"]), row["at_lens"] == "1")
            for row in rows
        ]
        people.append(Person(name, spans, lines))
    return people


def plot_rays(person: Person, path: Path) -> None:
    """Over time, from the line between the eyes and the lens, with the labels shaded."""
    values = np.full((len(person.lines), 3), np.nan)
    for row, line in zip(values, person.lines, strict=True):
        for face in line["faces"]:
            if ray := measured(face):
                angles = errors_from(-np.array(face["origin"]), np.array(ray["direction"]))
                row[:] = *angles, ray["sigma_deg"]
    times = [line["time"] for line in person.lines]
    page, panels = figure(3, 1, "measured (°)")
    for axes, column, name in zip(panels, values.T, ["pitch", "yaw", "sigma"], strict=True):
        axes.plot(times, column, "k.-", markersize=3, linewidth=0.5)
        shades = {
            span.kind: axes.axvspan(span.start, span.end, color=COLOURS[span.kind], alpha=0.25)
            for span in person.spans
        }
        axes.set(ylabel=name, xlim=(times[0], times[-1]))
    panels[-1].set_xlabel("time (s)")
    page.legend(shades.values(), shades, title=person.name, loc="outside upper center", ncols=7)
    save(page, path)
