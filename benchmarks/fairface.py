"""Measures the weights on the adults of FairFace's val split, by ancestry and sex.

./run python benchmarks/fairface.py FAIRFACE [--model FILE]

FairFace has no gaze labels. Most faces whose gaze is level with the lens in yaw look into it, so
their estimated pitch is nearly all error.
"""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np
from datasets import Array, Row, evaluate
from PIL import Image as Picture
from plots import table

MINORS = {"0-2", "3-9", "10-19", "03-Sep", "Oct-19"}
EYE_LABELS = Path(__file__).with_name("fairface-val-eyes.csv")
LEVEL_DEG = 4
NEAR_LENS_DEG = 12


def padded_adults(fairface: Path, folder: Path) -> Path:
    """A data set of them, padded by a quarter because the face models miss tight crops."""
    with (fairface / "fairface_label_val.csv").open() as file:
        adults = [row for row in csv.DictReader(file) if row["age"] not in MINORS]
    (folder / "val").mkdir(parents=True)
    for row in adults:
        pixels = np.asarray(Picture.open(fairface / row["file"]).convert("RGB"))
        padding = [(side // 4,) * 2 for side in pixels.shape[:2]] + [(0, 0)]
        Picture.fromarray(np.pad(pixels, padding, "edge")).save(folder / row["file"], quality=95)
    with (folder / "labels.csv").open("w") as file:
        writer = csv.DictWriter(file, [*adults[0], "split", "eyes_closed"])
        writer.writeheader()
        writer.writerows(row | {"split": "val"} for row in adults)
    return folder


def columns(faces: list[Row], *names: str) -> Array:
    return np.array([[face[name] for name in names] for face in faces]).T


def turn_slope(pitch: Array, yaw: Array, head_yaw: Array) -> float:
    """The yaw of looks into the lens against the head's, fitted to the faces near the last fit."""
    slope = 0.0
    for reach in [NEAR_LENS_DEG] * 3 + [6] * 20:
        near = (np.abs(pitch) < NEAR_LENS_DEG) & (np.abs(yaw - slope * head_yaw) < reach)
        slope = float(np.polyfit(head_yaw[near], yaw[near], 1)[0])
    return slope


def group_row(name: str, faces: list[Row]) -> list[str]:
    with_ray = [face for face in faces if face["pitch_deg"] is not None]
    pitch, yaw, head_yaw = columns(with_ray, "pitch_deg", "yaw_deg", "head_yaw_deg")
    level = pitch[np.abs(yaw) < LEVEL_DEG]
    return [
        name,
        str(len(faces)),
        f"{np.median(np.abs(level)):.1f}°",
        f"{np.median(level):+.1f}°",
        f"{turn_slope(pitch, yaw, head_yaw):+.2f}",
        f"{np.mean([face['closed'] for face in faces]):.1%}",
    ]


def state_row(name: str, faces: list[Row]) -> list[str]:
    closed = np.mean([face["closed"] for face in faces])
    rays = np.mean([face["pitch_deg"] is not None for face in faces])
    return [name, str(len(faces)), f"{closed:.0%}", f"{rays:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fairface", type=Path, help="the folder with val/ and its labels")
    parser.add_argument("--model", default="", help="a weights file instead of the packaged one")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = padded_adults(given.fairface, Path(name, "fairface"))
        result = evaluate(folder, "val", Path(name), "--fov", 12, "--set", f"model={given.model}")
    faces = [face for face in result.faces if face["found"]]
    print(f"{len(faces) / len(result.faces):.1%} of {len(result.faces)} adults are found\n")

    groups = {"All": faces}
    for column in ("race_label", "gender_label"):
        for value in sorted({face[column] for face in faces}):
            groups[value] = [face for face in faces if face[column] == value]
    heads = "Group|Faces|Median size of pitch|Median pitch|Yaw against head yaw|Called closed"
    table(heads.split("|"), (group_row(*group) for group in groups.items()))

    with EYE_LABELS.open() as file:
        eyes = {row["file"]: row["eyes"] for row in csv.DictReader(file)}
    states = ["open", "lowered", "closed", "hidden"]
    labelled = {state: [f for f in faces if eyes.get(f["file"]) == state] for state in states}
    table(
        ["Eyes", "Faces", "Called closed", "With a ray"],
        (state_row(*group) for group in labelled.items()),
    )


if __name__ == "__main__":
    main()
