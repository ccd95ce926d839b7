"""Measures eye contact, picks and calibration, and draws pick success against the layout.

./run python benchmarks/attention.py DATA MATERIAL [--split NAME] [--plots FOLDER]
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from datasets import (
    FOCAL_720P,
    Array,
    Evaluation,
    Row,
    direction,
    evaluate,
    far_columbia,
    prap_gaze,
    rendered_people,
)
from picks import (
    Layout,
    by_person,
    calibrate,
    events_of,
    line,
    picks_while_wandering,
    through_the_pipeline,
    with_real_errors,
)
from plots import figure, save, table

SPACINGS = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
# Pitch and yaw of the five calibration looks.
FIVE_LOOKS = [(0, 0), (10, 15), (10, -15), (-10, 15), (-10, -15)]


def contact(columbia: Evaluation) -> str:
    aside = np.hypot(columbia["true_pitch_deg"], columbia["true_yaw_deg"]) >= 15
    found, false = columbia.figures["contact_recall"], columbia["contact"][aside].mean()
    return f"{found:.0%} of contacts, {false:.1%} of looks 15° or more aside"


def start_delay(rate: int, scratch: Path) -> float:
    """From the first frame that looks into the lens."""
    rays = [direction(0, 30)] * rate + [direction(0, 0)] * rate
    lines = (line("", i / rate, np.array([0, 0, 1]), ray, 4.0) for i, ray in enumerate(rays))
    return float(events_of(scratch / "look.jsonl", lines)[""][0]["time"] - 1)


def calibration_gain(folder: Path, columbia: Evaluation, scratch: Path) -> Iterator[list[str]]:
    """Calibrates on five of a person's pictures, and measures on their others."""
    files = [folder / face["file"] for face in columbia.faces]
    frames = prap_gaze("analyze", *files, "--camera", folder / "camera.yaml")
    recorded = {face["file"]: frame for face, frame in zip(columbia.faces, frames, strict=True)}

    def truth(face: Row, origin: Array) -> Array:
        depth = origin / np.linalg.norm(origin)
        down = np.cross(depth, [1, 0, 0]) / np.hypot(*depth[1:])
        axes = np.stack([np.cross(down, depth), down, depth])
        return np.asarray(direction(face["true_pitch_deg"], face["true_yaw_deg"]) @ axes)

    def write(name: str, faces: list[Row]) -> Path:
        (scratch / name).write_text("\n".join(json.dumps(recorded[face["file"]]) for face in faces))
        return scratch / name

    def trial(faces: list[Row], turns: list[int]) -> Iterator[list[float]]:
        poses, others = dict(zip(FIVE_LOOKS, turns, strict=True)), []
        looks: list[tuple[Path, object]] = []
        for face in (face for face in faces if face["pitch_deg"] is not None):
            if poses.get((face["true_pitch_deg"], face["true_yaw_deg"])) == turn(face):
                origin = np.array(recorded[face["file"]]["faces"][0]["origin"])
                point = ",".join(map(str, origin + truth(face, origin)))
                looks.append((write(f"look{len(looks)}.jsonl", [face]), point))
            else:
                others.append(face)
        after = prap_gaze("analyze", write("others.jsonl", others), *calibrate(looks, scratch))
        for face, frame in zip(others, after, strict=True):
            seen = frame["faces"][0]
            true = truth(face, np.array(seen["origin"]))
            cosines = [true @ ray["direction"] for ray in (seen["measured"], seen)]
            yield [*np.degrees(np.arccos(np.minimum(cosines, 1))), seen["sigma_deg"]]

    def turn(face: Row) -> int:
        return int(face["head_yaw_deg_label"])

    people, turns = by_person(columbia), [0, 30, -30, -15, 15]
    still = [([f for f in faces if turn(f) == t], [t] * 5) for faces in people for t in turns]
    for name, trials in [("still", still), ("turning ±30°", [(faces, turns) for faces in people])]:
        before, after, sigma = np.array([row for given in trials for row in trial(*given)]).T
        gain, inside = 1 - after.mean() / before.mean(), (after <= 2.146 * sigma).mean()
        result = f"{before.mean():.1f}° to {after.mean():.1f}°, down by {gain:.0%}"
        yield [f"Five calibration looks, head {name}", f"{result}; {inside:.0%} in σ's 90% region"]


def plot(errors_at: Callable[[float], Evaluation], scratch: Path, path: Path) -> None:
    page, panels = figure(1, 2, "picks (%): right, and dotted wrong")
    for colour, distance in enumerate([1, 2, 3]):
        errors = errors_at(distance)
        for axes, calibrated in zip(panels, [False, True], strict=True):
            layouts = [Layout(spacing, distance) for spacing in SPACINGS]
            scores = [with_real_errors(errors, layout, calibrated, scratch) for layout in layouts]
            across, pen = np.multiply(SPACINGS, 100), f"C{colour}"
            axes.plot(across, [100 * s.right for s in scores], f"{pen}o-", label=f"{distance} m")
            axes.plot(across, [100 * s.wrong for s in scores], f"{pen}:")
            axes.set(xlabel="spacing (cm)", ylim=(0, 100))
            axes.set_title("after five looks" if calibrated else "without calibration")
    panels[0].legend(title="720p camera at")
    save(page, path)


def measures(data: Path, material: Path, split: str, scratch: Path) -> Iterator[list[str]]:
    columbia, wild = (evaluate(data / name, split, scratch) for name in ("columbia", "in-the-wild"))
    yield ["Eye contact, `columbia`", contact(columbia)]
    yield ["Eye contact, `in-the-wild`", f"F1 {wild.figures['contact_f1']:.2f}"]
    delays = (f"{start_delay(rate, scratch):.2f} s at {rate}" for rate in (30, 15, 10))
    yield ["Look to `robot_look_started`", f"{', '.join(delays)} frames a second"]
    yield ["Picks 25 cm apart", str(with_real_errors(columbia, Layout(0.25), False, scratch))]
    yield ["15 cm apart, calibrated", str(with_real_errors(columbia, Layout(0.15), True, scratch))]
    for name, in_depth in [("side by side", False), ("one behind another", True)]:
        layouts = [Layout(spacing, in_depth=in_depth) for spacing in SPACINGS]
        plain, calibrated = (
            max(with_real_errors(columbia, layout, calibrated, scratch).wrong for layout in layouts)
            for calibrated in (False, True)
        )
        yield [
            f"Most wrong picks at 5 to 30 cm, {name}",
            f"{plain:.1%}; calibrated {calibrated:.1%}",
        ]
    for distance in (1, 2):
        people, layout = rendered_people(split, 20), Layout(0.25, distance)
        score = through_the_pipeline(material, people, layout, scratch)
        yield [f"25 cm apart, whole pipeline, {distance} m", str(score)]
    picks = (f"{picks_while_wandering(speed, scratch)} at {speed}°/s" for speed in (10, 20, 40))
    yield ["Picks in 10 minutes of wandering", ", ".join(picks)]
    yield from calibration_gain(data / "columbia", columbia, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the real data sets")
    parser.add_argument("material", type=Path, help="the folder with ict-facekit/")
    parser.add_argument("--split", default="test", choices=["develop", "test"])
    parser.add_argument("--plots", type=Path, help="the folder to draw into")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        table(["Measure", "Result"], measures(given.data, given.material, given.split, scratch))

        def errors_at(distance: float) -> Evaluation:
            folder = far_columbia(given.data, given.split, 1000 * distance / FOCAL_720P, scratch)
            return evaluate(folder, given.split, scratch)

        if given.plots:
            plot(errors_at, scratch, given.plots / "picks.svg")


if __name__ == "__main__":
    main()
