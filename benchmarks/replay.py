"""Recorded or made-up JSON lines, played through `prap-gaze`."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from datasets import Array, Row, prap_gaze, write_lines
from rays import upright_head

BALL_RADIUS = 0.04


def made_up_face(eyes: Array, ray: Array, sigma_deg: float, facing: Array) -> Row:
    head = upright_head(facing).as_quat().tolist()
    face = {"id": "a", "origin": eyes.tolist(), "head": head}
    return face | {"direction": ray.tolist(), "sigma_deg": sigma_deg}


def measured(face: Row) -> Row | None:
    """The network's `direction` and `sigma_deg`, or where it gave none the published ones."""
    rays = (face.get("measured") or {}, face)
    return next((ray for ray in rays if ray.get("direction")), None)


def with_ray(face: Row, ray: Array) -> Row:
    """The face as if `ray` had been measured. Its other fields stay, and so does a missing ray."""

    def aimed(fields: Row) -> Row:
        return fields | {"direction": ray.tolist()} if fields.get("direction") else fields

    return aimed(face) | ({"measured": aimed(face["measured"])} if face.get("measured") else {})


def moved(face: Row, shift: Array) -> Row:
    points = (name for name in ("origin", "sellion") if face.get(name))
    return face | {name: np.add(face[name], shift).tolist() for name in points}


def as_lines(source: str, faces: Iterable[Row], rate: float) -> list[Row]:
    """One face in successive frames."""
    return [{"source": source, "time": i / rate, "faces": [face]} for i, face in enumerate(faces)]


def balls(places: Iterable[Array], scratch: Path, radius: float = BALL_RADIUS) -> list[object]:
    """Returns the options that make them targets, each named by its index."""
    targets = [
        {"name": str(index), "position": place.tolist(), "radius": radius}
        for index, place in enumerate(places)
    ]
    (scratch / "targets.yaml").write_text(json.dumps({"targets": targets}))
    return ["--targets", scratch / "targets.yaml"]


def replay(lines: Iterable[Row], scratch: Path, *options: object) -> dict[str, list[Row]]:
    """The lines that `analyze` makes of these, by source. Each source starts afresh."""
    sources = defaultdict(list)
    for line in prap_gaze("analyze", write_lines(scratch / "replay.jsonl", lines), *options):
        sources[line["source"]].append(line)
    return sources


def events(lines: Iterable[Row], kind: str | None = None) -> list[Row]:
    return [event for line in lines for event in line["events"] if kind in (None, event["kind"])]


def calibrate(looks: Iterable[Sequence[object]], scratch: Path, *options: object) -> list[object]:
    """Takes each look's `--look` or `--during` option.

    Returns the options that apply the calibration, or none if every look was refused.
    """
    folder = ["--set", f"calibration_dir={scratch}"]
    words = [word for look in looks for word in look]
    (scratch / "person.yaml").unlink(missing_ok=True)
    prap_gaze("calibrate", "person", *words, *folder, *options, status=(0, 1))
    return ["--calibration", "person", *folder] if (scratch / "person.yaml").exists() else []
