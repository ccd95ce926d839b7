"""The data sets that accuracy is measured on, and `prap-gaze` run over them."""

import csv
import hashlib
import json
import math
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "out/benchmarks"
Array = NDArray[Any]
Row = dict[str, Any]
PROGRAM, WEIGHTS = "lib/prap_gaze/prap-gaze", "share/prap_gaze/weights/compact.safetensors"

# The sets without a calibration, and their publishers' likely fields of view.
FIELDS_OF_VIEW = {"london": 12, "pointing04": 18, "in-the-wild": 35, "closed-eyes": 15}
COLUMBIA_MILLIMETRES_A_PIXEL = 1 / 1.5
# A 720p camera with a field of view of 70°.
FOCAL_720P = 640 / math.tan(math.radians(35))


def installed(file: str) -> Path:
    return Path(os.environ["PRAP_GAZE_PREFIX"], file)


def prap_gaze(*arguments: object, status: Sequence[int] = (0,)) -> list[Row]:
    """The JSON lines that the installed command prints."""
    program = installed(PROGRAM)
    result = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode not in status:
        raise RuntimeError(result.stderr)
    return [json.loads(line) for line in result.stdout.splitlines()]


def build_cache() -> Path:
    """The folder for what the installed executable and weights have measured in pictures."""
    contents = b"".join(installed(file).read_bytes() for file in (PROGRAM, WEIGHTS))
    return CACHE / hashlib.sha256(contents).hexdigest()[:16]


def cached(file: Path, measure: Callable[[], list[Row]]) -> list[Row]:
    """The JSON lines of `file`, which `measure` makes if it is missing."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        # Renamed, so that an interrupted run leaves no half file.
        write_lines(file.with_suffix(f".{os.getpid()}"), measure()).rename(file)
    return [json.loads(line) for line in file.read_text().splitlines()]


def write_lines(file: Path, lines: Iterable[Row]) -> Path:
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return file


def read_labels(folder: Path, split: str) -> list[Row]:
    with (folder / "labels.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["split"] == split]


def write_set(folder: Path, labels: list[Row], focal: float, side: int) -> None:
    with (folder / "labels.csv").open("w") as file:
        writer = csv.DictWriter(file, labels[0])
        writer.writeheader()
        writer.writerows(labels)
    middle = (side - 1) / 2
    matrix = {"data": [focal, 0, middle, 0, focal, middle, 0, 0, 1]}
    camera = {"image_width": side, "image_height": side, "camera_matrix": matrix}
    (folder / "camera.yaml").write_text(json.dumps(camera))


@dataclass
class Evaluation:
    figures: Row
    # What `evaluate --output` says of each, and its label's columns as NAME_label.
    faces: list[Row]

    def __getitem__(self, column: str) -> Array:
        """A column of the faces that have both a true direction and a ray."""
        scored = (f for f in self.faces if None not in (f["true_pitch_deg"], f["pitch_deg"]))
        return np.array([float(face[column]) for face in scored])

    def errors(self) -> Array:
        true = direction(self["true_pitch_deg"], self["true_yaw_deg"])
        return angle_deg(true, direction(self["pitch_deg"], self["yaw_deg"]))


def evaluate(folder: Path, split: str, scratch: Path, *options: object) -> Evaluation:
    if folder.name in FIELDS_OF_VIEW:
        options = ("--fov", FIELDS_OF_VIEW[folder.name], *options)
    output = scratch / "faces.jsonl"
    [figures] = prap_gaze(
        "evaluate", folder, "--split", split, "--json", "--output", output, *options
    )
    results = map(json.loads, output.read_text().splitlines())
    pairs = zip(read_labels(folder, split), results, strict=True)
    faces = [{f"{k}_label": v for k, v in label.items()} | result for label, result in pairs]
    return Evaluation(figures, faces)


def evaluate_once(folder: Path, split: str, cache: Path, scratch: Path) -> Evaluation:
    file = cache / f"{folder.name}-{split}-evaluation.jsonl"
    [fields] = cached(file, lambda: [asdict(evaluate(folder, split, scratch))])
    return Evaluation(**fields)


def angle_deg(a: Array, b: Array) -> Array:
    """Between vectors of any length, along the last axis."""
    sines = np.linalg.norm(np.cross(a, b), axis=-1)
    return np.asarray(np.degrees(np.arctan2(sines, (a * b).sum(axis=-1))))


def direction(pitch_deg: Array | float, yaw_deg: Array | float) -> Array:
    """In the optical frame of a camera that is aimed at the eyes."""
    pitch, yaw = np.broadcast_arrays(np.radians(pitch_deg), np.radians(yaw_deg))
    return -np.stack([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)], -1)


def with_noise(picture: Picture.Image, random: np.random.Generator) -> Picture.Image:
    """Sensor noise of three grey levels."""
    pixels = np.asarray(picture)
    noisy = pixels + random.normal(0, 3, pixels.shape)
    return Picture.fromarray(noisy.round().clip(0, 255).astype(np.uint8))


def far_columbia(data: Path, split: str, millimetres_a_pixel: float, scratch: Path) -> Path:
    """`columbia` as a coarser camera sees it: scaled, with noise, as JPEG of quality 80."""
    source, folder = data / "columbia", scratch / f"columbia-{millimetres_a_pixel}"
    (folder / "images").mkdir(parents=True)
    labels, random = read_labels(source, split), np.random.default_rng(0)
    for label in labels:
        picture = Picture.open(source / label["file"])
        side = round(picture.width * COLUMBIA_MILLIMETRES_A_PIXEL / millimetres_a_pixel)
        small = picture.resize((side, side), Picture.Resampling.BOX)
        with_noise(small, random).save(folder / label["file"], quality=80)
    for name in ("labels.csv", "camera.yaml"):
        shutil.copy(source / name, folder)
    return folder


def example(name: str) -> Path:
    """Builds one of Cargo's examples, with the features of `./run`'s build to share its work."""
    features = "--no-default-features --features ros,train,hdf5"
    command = f"cargo build --quiet --release {features} --example {name}"
    subprocess.run([str(ROOT / "run"), *command.split()], check=True)
    return ROOT / "build/prap_gaze/target/release/examples" / name


def render(material: Path, requests: Iterable[Row]) -> None:
    """See examples/rendered_looks.rs."""
    lines = "\n".join(json.dumps(request, default=str) for request in requests)
    command = [example("rendered_looks"), material.resolve() / "ict-facekit"]
    subprocess.run(command, input=lines, text=True, check=True)


def lowered_eyes(material: Path, split: str, scratch: Path) -> Path:
    """40 rendered people at 0.6 m, with a level head and eyes 5° to 40° down."""
    folder, side, eyes = scratch / "lowered-eyes", 400, np.array([0, 0, 0.6])
    folder.mkdir()
    labels: list[Row] = []
    requests: list[Row] = []
    random = np.random.default_rng(0)
    for person in rendered_people(split, 40):
        for pitch in range(-40, 0, 5):
            yaw, file = random.uniform(-25, 25), f"{person}_{pitch}.png"
            labels.append({"file": file, "split": split, "pitch_deg": pitch, "yaw_deg": yaw})
            at = eyes + 0.7 * direction(pitch, yaw)
            look = {"eyes": eyes.tolist(), "facing": [0, 0, -1], "looking_at": at.tolist()}
            camera = {"focal": FOCAL_720P, "size": [side, side]}
            requests.append({"file": folder / file, "person": person} | look | camera)
    render(material, requests)
    write_set(folder, labels, FOCAL_720P, side)
    return folder


def rendered_people(split: str, count: int) -> range:
    first = {"develop": 0, "test": 1000}[split]
    return range(first, first + count)
