"""Pick trials: made-up or rendered looks at a row of five objects, played through `analyze`."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from datasets import FOCAL_720P, Array, Evaluation, Row, direction, prap_gaze, render, with_noise
from PIL import Image as Picture

RATE, SECONDS = 15, 1.4
FRAMES = round(RATE * SECONDS)
JITTER_DEG = 0.7
BELOW, IN_FRONT = 0.45, 0.5
# Columbia's five head poses stand for the looks at the five objects, from the image's left.
HEAD_YAWS = [30, 15, 0, -15, -30]


@dataclass
class Layout:
    spacing: float
    distance: float = 1.0
    in_depth: bool = False

    def eyes(self) -> Array:
        return np.array([0, 0, self.distance])

    def place(self, index: int) -> Array:
        if self.in_depth:
            return np.array([0, BELOW, self.distance - 0.3 - self.spacing * index])
        return np.array([self.spacing * (index - 2), BELOW, self.distance - IN_FRONT])

    def write(self, scratch: Path) -> Path:
        radius = min(0.04, self.spacing / 2)
        row = [
            {"name": str(i), "position": self.place(i).tolist(), "radius": radius} for i in range(5)
        ]
        (scratch / "targets.yaml").write_text(json.dumps({"targets": row}))
        return scratch / "targets.yaml"


@dataclass
class Score:
    right: float
    wrong: float
    ambiguous: float

    @staticmethod
    def of(trials: Sequence[tuple[int, list[Row]]]) -> "Score":
        """From the object that each trial meant, and its events."""
        counts = np.zeros(3)
        for meant, events in trials:
            picks = {event["target"] for event in events if event["kind"] == "object_picked"}
            asked = any(event["kind"] == "pick_ambiguous" for event in events)
            counts += [picks == {str(meant)}, bool(picks - {str(meant)}), asked and not picks]
        return Score(*(counts / len(trials)))

    def __str__(self) -> str:
        return f"{self.right:.0%} right, {self.wrong:.1%} wrong, {self.ambiguous:.0%} ambiguous"


def off_by(toward: Array, errors_deg: Array) -> Array:
    """Unit vectors that miss `toward` by pitch and yaw errors."""
    ahead = toward / np.linalg.norm(toward, axis=-1, keepdims=True)
    up = np.cross(ahead, [1, 0, 0])
    up /= np.linalg.norm(up, axis=-1, keepdims=True)
    pitch, yaw = np.moveaxis(np.tan(np.radians(errors_deg))[..., None], -2, 0)
    missed = ahead + pitch * up + yaw * np.cross(ahead, up)
    return np.asarray(missed / np.linalg.norm(missed, axis=-1, keepdims=True))


def line(source: str, time: float, eyes: Array, ray: Array, sigma: float, turn: float = 0) -> str:
    """One face, whose head is turned `turn` degrees toward the image's left."""
    cos, sin = np.cos(np.radians(turn / 2)) / 2, np.sin(np.radians(turn / 2)) / 2
    head = [cos - sin, cos + sin, -cos - sin, cos - sin]
    face = {"id": "a", "origin": eyes.tolist(), "direction": ray.tolist(), "sigma_deg": sigma}
    return json.dumps({"source": source, "time": time, "faces": [face | {"head": head}]}) + "\n"


def events_of(recording: Path, lines: Iterable[str], *options: object) -> dict[str, list[Row]]:
    recording.write_text("".join(lines))
    events: dict[str, list[Row]] = defaultdict(list)
    for frame in prap_gaze("analyze", recording, *options):
        events[frame["source"]] += frame["events"]
    return events


def meant_by(face: Row) -> int:
    return HEAD_YAWS.index(int(face["head_yaw_deg_label"]))


def look(face: Row, layout: Layout, random: np.random.Generator) -> list[str]:
    """A look at an object, with one real picture's error and sigma in every frame."""
    if face["pitch_deg"] is None:
        return []
    error = [face[f"{axis}_deg"] - face[f"true_{axis}_deg"] for axis in ("pitch", "yaw")]
    meant, eyes = meant_by(face), layout.eyes()
    rays = off_by(layout.place(meant) - eyes, error + random.normal(0, JITTER_DEG, (FRAMES, 2)))
    name, sigma = face["file"], face["sigma_deg"]
    return [line(name, i / RATE, eyes, ray, sigma, HEAD_YAWS[meant]) for i, ray in enumerate(rays)]


def by_person(columbia: Evaluation) -> list[list[Row]]:
    people = defaultdict(list)
    for face in columbia.faces:
        people[face["person_label"]].append(face)
    return list(people.values())


def calibrate(
    looks: Iterable[tuple[Path, object]], scratch: Path, *options: object
) -> list[object]:
    """Returns the options that apply the calibration. A look may be refused."""
    folder = ["--set", f"calibration_dir={scratch}"]
    words = [word for look in looks for word in ("--look", *look)]
    (scratch / "person.yaml").unlink(missing_ok=True)
    prap_gaze("calibrate", "person", *words, *folder, *options, status=(0, 1))
    return ["--calibration", "person", *folder] if (scratch / "person.yaml").exists() else []


def with_real_errors(
    columbia: Evaluation, layout: Layout, calibrated: bool, scratch: Path
) -> Score:
    """One trial a picture. A calibration takes one picture for each object out of the trials."""
    random, trials = np.random.default_rng(0), []
    targets = ["--targets", layout.write(scratch), "--set", "pick.max_face_distance=4"]
    for faces in by_person(columbia) if calibrated else [list(columbia.faces)]:
        options, looks = targets, []
        for meant in range(5) if calibrated else []:
            fitting = [face for face in faces if meant_by(face) == meant]
            faces.remove(taken := fitting[random.integers(len(fitting))])
            looks.append((scratch / f"look{meant}.jsonl", meant))
            looks[-1][0].write_text("".join(look(taken, layout, random)))
        if calibrated:
            options = targets + calibrate(looks, scratch, *targets)
        lines = (text for face in faces for text in look(face, layout, random))
        events = events_of(scratch / "trials.jsonl", lines, *options)
        trials += [(meant_by(face), events[face["file"]]) for face in faces]
    return Score.of(trials)


def through_the_pipeline(material: Path, people: range, layout: Layout, scratch: Path) -> Score:
    """A 720p video, from eye level, of rendered people who turn their heads part of the way."""
    random, side, eyes = np.random.default_rng(0), round(400 / layout.distance), layout.eyes()
    trials = [
        (scratch / f"{person}_{meant}.png", person, meant)
        for person in people
        for meant in range(5)
    ]
    shares = {person: random.uniform(0.4, 0.7) for person in people}
    requests = []
    for file, person, meant in trials:
        gaze = layout.place(meant) - eyes
        facing = shares[person] * gaze / np.linalg.norm(gaze) + (1 - shares[person]) * direction(
            0, 0
        )
        pose = {
            "eyes": eyes.tolist(),
            "facing": facing.tolist(),
            "looking_at": (eyes + gaze).tolist(),
        }
        requests.append(
            {"file": file, "person": person, "focal": FOCAL_720P, "size": [side] * 2} | pose
        )
    render(material, requests)

    video, gap = scratch / "table.avi", RATE // 2
    raw = [
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-s",
        f"{side}x{side}",
        "-r",
        str(RATE),
        "-i",
        "-",
    ]
    jpeg = ["-vf", "pad=1280:720:-1:-1:gray", "-c:v", "mjpeg", "-q:v", "4", "-y", str(video)]
    with subprocess.Popen(["ffmpeg", "-v", "error", *raw, *jpeg], stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        for file, *_ in trials:
            picture = Picture.open(file)
            encoder.stdin.writelines(with_noise(picture, random).tobytes() for _ in range(FRAMES))
            encoder.stdin.write(bytes(3 * side * side * gap))
    frames = prap_gaze("analyze", video, "--fov", 70, "--targets", layout.write(scratch))
    spans = np.array_split(np.array(frames), len(trials))
    events = ([event for frame in span for event in frame["events"]] for span in spans)
    return Score.of([(meant, found) for (*_, meant), found in zip(trials, events, strict=True)])


def picks_while_wandering(speed_deg: float, scratch: Path) -> int:
    """In ten minutes at 30 frames a second, on a winding path over the row."""
    random, layout = np.random.default_rng(0), Layout(0.25)
    at, heading, reach, path = np.zeros(2), 0.0, np.array([12, 42]), []
    for _ in range(600 * 30):
        heading += random.normal(0, 0.15)
        step = np.array([np.sin(heading), np.cos(heading)]) * speed_deg / 30
        step[np.abs(at + step) > reach] *= -1
        at, heading = at + step, np.arctan2(*step)
        path.append(at + random.normal(0, JITTER_DEG, 2))
    rays = off_by(layout.place(2) - layout.eyes(), np.array(path))
    lines = (line("", i / 30, layout.eyes(), ray, 4.0) for i, ray in enumerate(rays))
    events = events_of(scratch / "wander.jsonl", lines, "--targets", layout.write(scratch))
    return sum(event["kind"] == "object_picked" for event in events[""])
