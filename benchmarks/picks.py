"""Pick trials: made-up or rendered looks at a row of five objects, played through `analyze`."""

import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from datasets import (
    CACHE,
    FOCAL_720P,
    Array,
    Evaluation,
    Row,
    cached,
    direction,
    prap_gaze,
    render,
    with_noise,
    write_lines,
)
from PIL import Image as Picture
from rays import off_by, unit
from replay import BALL_RADIUS, as_lines, balls, calibrate, events, made_up_face, replay, with_ray

RATE, SECONDS = 15, 1.4
FRAMES = round(RATE * SECONDS)
# Black frames after each rendered look.
GAP = RATE // 2
# More of them after each person, or the node would wait to see if the next is the same one.
CHANGEOVER = 2 * RATE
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

    def places(self) -> Array:
        return np.array([self.place(index) for index in range(5)])

    def targets(self, scratch: Path) -> list[object]:
        return balls(self.places(), scratch, min(BALL_RADIUS, self.spacing / 2))


@dataclass
class Score:
    """Shares of the trials."""

    right: float
    wrong: float
    ambiguous: float
    nothing: float
    trials: int

    @staticmethod
    def of(trials: Sequence[tuple[int, list[Row]]]) -> "Score":
        """From the object that each trial meant, and its events."""
        counts = np.zeros(4)
        for meant, found in trials:
            picks = {event["target"] for event in found if event["kind"] == "object_picked"}
            asked = any(event["kind"] == "pick_ambiguous" for event in found)
            outcomes = [picks == {str(meant)}, bool(picks - {str(meant)}), asked, True]
            counts[outcomes.index(True)] += 1
        right, wrong, ambiguous, nothing = (count / len(trials) for count in counts.tolist())
        return Score(right, wrong, ambiguous, nothing, len(trials))

    def __str__(self) -> str:
        picks = f"{self.right:.0%} right, {self.wrong:.1%} wrong"
        others = f"{self.ambiguous:.0%} ambiguous, {self.nothing:.0%} nothing"
        return f"{picks}, {others}, of {self.trials}"


def held(face: Row, ray: Array, frames: int, random: np.random.Generator) -> list[Row]:
    """The face in each frame of a look whose ray jitters about `ray`."""
    return [with_ray(face, one) for one in off_by(ray, random.normal(0, JITTER_DEG, (frames, 2)))]


def meant_by(face: Row) -> int:
    return HEAD_YAWS.index(int(face["head_yaw_deg_label"]))


def error_deg(face: Row) -> Array:
    return np.array([face[f"{axis}_deg"] - face[f"true_{axis}_deg"] for axis in ("pitch", "yaw")])


def look(face: Row, layout: Layout, random: np.random.Generator) -> list[Row]:
    """A look at an object, with one real picture's error and sigma in every frame."""
    if face["pitch_deg"] is None:
        return []
    meant, eyes = meant_by(face), layout.eyes()
    ray = off_by(layout.place(meant) - eyes, error_deg(face))
    seen = made_up_face(eyes, ray, face["sigma_deg"], direction(0, HEAD_YAWS[meant]))
    return as_lines(face["file"], held(seen, ray, FRAMES, random), RATE)


def by_person(columbia: Evaluation) -> list[list[Row]]:
    people = defaultdict(list)
    for face in columbia.faces:
        people[face["person_label"]].append(face)
    return list(people.values())


def with_real_errors(
    columbia: Evaluation, layout: Layout, calibrated: bool, scratch: Path
) -> Score:
    """One trial a picture. A calibration takes one picture for each object out of the trials."""
    random, trials = np.random.default_rng(0), []
    targets = [*layout.targets(scratch), "--set", "pick.max_face_distance=4"]
    for faces in by_person(columbia) if calibrated else [list(columbia.faces)]:
        options, looks = targets, []
        for meant in range(5) if calibrated else []:
            fitting = [face for face in faces if meant_by(face) == meant]
            faces.remove(taken := fitting[random.integers(len(fitting))])
            file = write_lines(scratch / f"look{meant}.jsonl", look(taken, layout, random))
            looks.append(("--look", file, meant))
        if calibrated:
            options = targets + calibrate(looks, scratch, *targets)
        lines = (line for face in faces for line in look(face, layout, random))
        played = replay(lines, scratch, *options)
        trials += [(meant_by(face), events(played[face["file"]])) for face in faces]
    return Score.of(trials)


def render_video(material: Path, people: range, layout: Layout, scratch: Path, video: Path) -> None:
    """720p, from eye level. Each person looks at each object, and turns part of the way."""
    random, side, eyes = np.random.default_rng(0), round(400 / layout.distance), layout.eyes()
    requests: list[Row] = []
    for person in people:
        share = random.uniform(0.4, 0.7)
        for meant, place in enumerate(layout.places()):
            facing = share * unit(place - eyes) + (1 - share) * direction(0, 0)
            pose = {"eyes": eyes.tolist(), "facing": facing.tolist(), "looking_at": place.tolist()}
            camera = {"focal": FOCAL_720P, "size": [side] * 2}
            file = scratch / f"{person}_{meant}.png"
            requests.append({"file": file, "person": person} | camera | pose)
    render(material, requests)

    video.parent.mkdir(parents=True, exist_ok=True)
    unfinished = video.with_suffix(".part.avi")
    raw = f"-f rawvideo -pix_fmt rgb24 -s {side}x{side} -r {RATE} -i -"
    jpeg = "-vf pad=1280:720:-1:-1:gray -c:v mjpeg -q:v 4"
    command = [*f"ffmpeg -v error {raw} {jpeg} -y".split(), str(unfinished)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        for number, request in enumerate(requests, 1):
            picture = Picture.open(request["file"])
            encoder.stdin.writelines(with_noise(picture, random).tobytes() for _ in range(FRAMES))
            black = GAP if number % 5 else GAP + CHANGEOVER
            encoder.stdin.write(bytes(3 * side * side * black))
    if encoder.returncode:
        raise subprocess.CalledProcessError(encoder.returncode, command)
    unfinished.rename(video)


def through_the_pipeline(
    material: Path, people: range, layout: Layout, cache: Path, scratch: Path
) -> Score:
    """The video outlives builds: delete it from `CACHE` when the renderer changes."""
    video = CACHE / f"table-{people.start}-{people.stop}-{layout.spacing}-{layout.distance}.avi"
    if not video.exists():
        render_video(material, people, layout, scratch, video)
    lines = cached(cache / f"{video.name}.jsonl", lambda: prap_gaze("analyze", video, "--fov", 70))
    # Everybody stands in the same place, and must not inherit the calibration of the one before.
    span = FRAMES + GAP
    visit = 5 * span + CHANGEOVER
    apart = (line | {"source": str(index // visit)} for index, line in enumerate(lines))
    played = replay(apart, scratch, *layout.targets(scratch)).values()
    return Score.of(
        [(meant, events(own[meant * span :][:span])) for own in played for meant in range(5)]
    )
