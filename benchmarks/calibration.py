"""What a calibration that was asked for takes off `columbia`'s error."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from datasets import Array, Row, angle_deg, cached, direction, prap_gaze, read_labels, write_lines
from rays import RADIUS_90, axes
from replay import calibrate

# Pitch and yaw of the five calibration looks, and the head's yaw in each when it turns.
FIVE_LOOKS = [(0, 0), (10, 15), (10, -15), (-10, 15), (-10, -15)]
HEAD_YAWS = [0, 30, -30, -15, 15]


@dataclass
class LabelledPicture:
    # The true pitch and yaw.
    gaze_deg: tuple[int, int]
    head_yaw_deg: int
    # What `analyze` says of it.
    line: Row

    @property
    def face(self) -> Row:
        return dict(self.line["faces"][0])

    def truth(self) -> Array:
        return true_ray(self.gaze_deg, np.array(self.face["origin"]))


@dataclass
class Errors:
    """Means in degrees, and the share of published rays that are in their sigma's 90% region."""

    measured: float
    published: float
    covered: float

    @staticmethod
    def of(rays: Iterable[tuple[Array, Sequence[float], Row]]) -> "Errors":
        """From each true ray, the measured one and the published face."""
        true, measured, faces = zip(*rays, strict=True)
        before = angle_deg(np.array(true), np.array(measured))
        after = angle_deg(np.array(true), np.array([face["direction"] for face in faces]))
        covered = after <= RADIUS_90 * np.array([face["sigma_deg"] for face in faces])
        return Errors(float(before.mean()), float(after.mean()), float(covered.mean()))

    @property
    def growth_deg(self) -> float:
        return self.published - self.measured

    def __str__(self) -> str:
        change = f"{self.measured:.1f}° to {self.published:.1f}°"
        share = self.growth_deg / self.measured
        return f"{change} ({share:+.0%}); {self.covered:.0%} in σ's 90% region"


def true_ray(gaze_deg: tuple[int, int], eyes: Array) -> Array:
    """Labels are measured from the line between the eyes and the lens."""
    return np.asarray(-direction(*gaze_deg) @ np.stack(axes(-eyes)[::-1]))


def columbia_people(data: Path, split: str, cache: Path) -> list[list[LabelledPicture]]:
    """Each person's pictures that have a ray."""
    folder = data / "columbia"
    labels = read_labels(folder, split)
    files = [folder / label["file"] for label in labels]
    analyze = partial(prap_gaze, "analyze", *files, "--camera", folder / "camera.yaml")
    people = defaultdict(list)
    for label, line in zip(labels, cached(cache / f"columbia-{split}.jsonl", analyze), strict=True):
        if line["faces"] and line["faces"][0]["direction"]:
            gaze = int(label["pitch_deg"]), int(label["yaw_deg"])
            people[label["person"]].append(LabelledPicture(gaze, int(label["head_yaw_deg"]), line))
    return list(people.values())


def after_five_looks(
    people: list[list[LabelledPicture]], head_turns: bool, scratch: Path
) -> Errors:
    """Calibrates on five of a person's pictures, and measures on their others."""
    rays = []
    for pictures in people:
        for yaws in [HEAD_YAWS] if head_turns else [[yaw] * 5 for yaw in HEAD_YAWS]:
            asked, others = dict(zip(FIVE_LOOKS, yaws, strict=True)), []
            looks: list[Sequence[object]] = []
            for picture in pictures:
                if asked.get(picture.gaze_deg) == picture.head_yaw_deg:
                    file = write_lines(scratch / f"look{len(looks)}.jsonl", [picture.line])
                    point = ",".join(map(str, picture.face["origin"] + picture.truth()))
                    looks.append(("--look", file, point))
                elif picture.head_yaw_deg in yaws:
                    others.append(picture)
            file = write_lines(scratch / "others.jsonl", (picture.line for picture in others))
            lines = prap_gaze("analyze", file, *calibrate(looks, scratch))
            for picture, line in zip(others, lines, strict=True):
                [face] = line["faces"]
                rays.append((picture.truth(), face["measured"]["direction"], face))
    return Errors.of(rays)
