"""Measures looks, picks and calibration, and draws pick success against the layout.

./run python benchmarks/attention.py DATA [MATERIAL] [--split NAME] [--rows A,B] [--plots FOLDER]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import calibration
import clips
import numpy as np
import real_looks
import robot_looks
import scanning
import unasked_looks
from datasets import (
    FOCAL_720P,
    Evaluation,
    build_cache,
    evaluate,
    evaluate_once,
    far_columbia,
    rendered_people,
)
from picks import Layout, through_the_pipeline, with_real_errors
from plots import figure, save, table

SPACINGS = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
Rows = Iterator[list[str]]


@dataclass
class Run:
    data: Path
    material: Path | None
    split: str
    cache: Path
    scratch: Path
    names_misses: bool

    @cached_property
    def people(self) -> list[clips.Person]:
        return clips.labelled_people(self.data, self.split, self.cache)

    @cached_property
    def columbia_people(self) -> list[list[calibration.LabelledPicture]]:
        return calibration.columbia_people(self.data, self.split, self.cache)

    def evaluation(self, name: str) -> Evaluation:
        return evaluate_once(self.data / name, self.split, self.cache, self.scratch)

    def naming(self, result: object, missed: list[real_looks.Trial]) -> str:
        names = f". Missed: {', '.join(map(str, missed))}" if self.names_misses and missed else ""
        return f"{result}{names}"

    def real_picks(
        self, trials: list[real_looks.Trial], lens_aside: bool = True, lead_in: bool = False
    ) -> str:
        return self.naming(*real_looks.picks(trials, self.scratch, lens_aside, lead_in))


def stares(run: Run) -> Rows:
    result = run.real_picks(real_looks.stares(run.people))
    yield ["Real stares, half-overlapping windows of 1.5 s, the lens moved aside", result]


def other_stares(run: Run) -> Rows:
    trials = real_looks.stares(run.people)
    yield ["Real stares after the clip's earlier frames", run.real_picks(trials, lead_in=True)]
    yield ["Real stares with the lens where it was", run.real_picks(trials, lens_aside=False)]
    if others := real_looks.stares(run.people, with_glance=True):
        yield ["Other windows, with a glance down of up to 0.5 s", run.real_picks(others)]


def looks_down(run: Run) -> Rows:
    trials = real_looks.looks_down(run.people)
    yield ["Real looks down of 1.2 to 1.5 s", run.real_picks(trials)]
    yield ["The same after the clip's earlier frames", run.real_picks(trials, lead_in=True)]
    share = real_looks.share_with_ray(run.people, "down", real_looks.DOWN_SECONDS, run.scratch)
    yield ["Their frames with a ray", f"{share:.0%}"]
    score, _ = real_looks.picks(real_looks.not_looks(run.people), run.scratch, lead_in=True)
    picked = round((score.right + score.wrong) * score.trials)
    yield ["Real closed or moving eyes that pick", f"{picked} of {score.trials}"]


def rays(run: Run) -> Rows:
    stray = real_looks.share_of_stray_rays(run.people, run.scratch)
    share = real_looks.share_with_ray(run.people, "stare", real_looks.STARE_SECONDS, run.scratch)
    yield ["Rays more than 10° from a real stare", f"{stray:.1%}; {share:.0%} of frames have a ray"]
    for kind, counts in sorted(real_looks.eyes_by_label(run.people, run.scratch).items()):
        shares = (f"{count / counts.total():.0%} {eyes}" for eyes, count in counts.most_common())
        yield [f"`eyes` in {counts.total()} frames labelled `{kind}`", ", ".join(shares)]


def calibration_looks(run: Run) -> Rows:
    trials = real_looks.calibration_looks(run.people)
    refused = [trial for trial in trials if not real_looks.is_taken(trial, run.scratch)]
    taken = f"{len(trials) - len(refused)} of {len(trials)} taken"
    yield ["Real calibration looks of 3 s", run.naming(taken, refused)]


def scanning_eyes(run: Run) -> Rows:
    noises, rates = scanning.real_noise(run.people), scanning.RATES
    at_rates = f"at {', '.join(map(str, rates))} frames a second"
    for name, movement in [
        ("scanning", scanning.SCAN),
        ("sweeps at 20°/s", scanning.SLOW_SWEEP),
        ("sweeps at 30 to 120°/s", scanning.FAST_SWEEP),
    ]:
        counts = (scanning.false_picks(noises, movement, rate, run.scratch) for rate in rates)
        yield [f"Picks in 10 minutes of {name}, {at_rates}", ", ".join(map(str, counts))]
    shares = (f"{scanning.steady_picks(noises, rate, run.scratch).right:.0%}" for rate in rates)
    yield [f"Looks of 4 s with the same noise that pick, {at_rates}", ", ".join(shares)]


def rendered(run: Run) -> Rows:
    for distance in (1, 2):
        people, layout = rendered_people(run.split, 20), Layout(0.25, distance)
        result = "not measured without MATERIAL"
        if run.material:
            result = str(through_the_pipeline(run.material, people, layout, run.cache, run.scratch))
        yield [f"25 cm apart, whole pipeline, {distance} m", result]


def grid(run: Run) -> Rows:
    for name, spread in [
        ("A 3 by 3 grid of 25 cm, offsets of 4°, after 20 unasked looks", unasked_looks.USUAL),
        ("The same if each look errs by 3.5° besides, not 2°", unasked_looks.TURNING),
    ]:
        yield [name, str(unasked_looks.on_the_grid(spread, run.scratch))]


def unasked_columbia(run: Run) -> Rows:
    for where, between in [("at", False), ("between", True)]:
        errors = unasked_looks.on_columbia(run.columbia_people, between, run.scratch)
        yield [f"`columbia` after 20 unasked looks, further looks {where} the targets", str(errors)]


def nothing_known(run: Run) -> Rows:
    measure = "growth of the error, and looks at the robot started"
    for name, spread in [
        ("no offset", unasked_looks.EXACT),
        ("offsets of 4°", unasked_looks.USUAL),
    ]:
        harm = unasked_looks.at_nothing_known(spread, run.scratch)
        yield [f"Looks at nothing known, {name}: {measure}", str(harm)]
        sides = (
            f"{side} {unasked_looks.beside_the_lens(side, spread, run.scratch)}"
            for side in unasked_looks.BESIDE_THE_LENS
        )
        yield [f"Always 15° beside the lens, {name}: the same", "; ".join(sides)]


def delay(run: Run) -> Rows:
    for name, before in [("aside", (0, 30)), ("below", (-30, 0))]:
        delays = (
            f"{robot_looks.start_delay(rate, before, run.scratch):.2f} s at {rate}"
            for rate in (30, 15, 10)
        )
        yield [f"Look from {name} to `robot_look_started`", f"{', '.join(delays)} frames a second"]


def contact(run: Run) -> Rows:
    columbia, wild = run.evaluation("columbia"), run.evaluation("in-the-wild")
    found, false = columbia.figures["contact_recall"], robot_looks.false_contacts(columbia)
    yield [
        "Eye contact, `columbia`",
        f"{found:.0%} of contacts, {false:.1%} of looks 15° or more aside",
    ]
    yield ["Eye contact, `in-the-wild`", f"F1 {wild.figures['contact_f1']:.2f}"]


def row_of_five(run: Run) -> Rows:
    columbia, scratch = run.evaluation("columbia"), run.scratch
    yield ["Picks 25 cm apart", str(with_real_errors(columbia, Layout(0.25), False, scratch))]
    yield ["15 cm apart, calibrated", str(with_real_errors(columbia, Layout(0.15), True, scratch))]


def spacings(run: Run) -> Rows:
    columbia, scratch = run.evaluation("columbia"), run.scratch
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


def five_looks(run: Run) -> Rows:
    for name, head_turns in [("still", False), ("turning ±30°", True)]:
        errors = calibration.after_five_looks(run.columbia_people, head_turns, run.scratch)
        yield [f"Five calibration looks, head {name}", str(errors)]


ROWS: dict[str, Callable[[Run], Rows]] = {
    "stares": stares,
    "other-stares": other_stares,
    "down": looks_down,
    "rays": rays,
    "calibrate": calibration_looks,
    "scanning": scanning_eyes,
    "rendered": rendered,
    "grid": grid,
    "columbia": unasked_columbia,
    "nothing": nothing_known,
    "delay": delay,
    "contact": contact,
    "row": row_of_five,
    "spacings": spacings,
    "five-looks": five_looks,
}


def plot_picks(run: Run, path: Path) -> None:
    page, panels = figure(1, 2, "picks (%): right, and dotted wrong")
    for colour, distance in enumerate([1, 2, 3]):
        folder = far_columbia(run.data, run.split, 1000 * distance / FOCAL_720P, run.scratch)
        errors = evaluate(folder, run.split, run.scratch)
        for axes, calibrated in zip(panels, [False, True], strict=True):
            layouts = [Layout(spacing, distance) for spacing in SPACINGS]
            scores = [
                with_real_errors(errors, layout, calibrated, run.scratch) for layout in layouts
            ]
            across, pen = np.multiply(SPACINGS, 100), f"C{colour}"
            axes.plot(across, [100 * s.right for s in scores], f"{pen}o-", label=f"{distance} m")
            axes.plot(across, [100 * s.wrong for s in scores], f"{pen}:")
            axes.set(xlabel="spacing (cm)", ylim=(0, 100))
            axes.set_title("after five looks" if calibrated else "without calibration")
    panels[0].legend(title="720p camera at")
    save(page, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the real data sets")
    parser.add_argument("material", type=Path, nargs="?", help="the folder with ict-facekit/")
    parser.add_argument("--split", default="test", choices=["develop", "test"])
    parser.add_argument("--rows", default=",".join(ROWS), help="some of %(default)s")
    parser.add_argument("--misses", action="store_true", help="name the real looks that failed")
    parser.add_argument(
        "--cache",
        type=Path,
        help="a folder of measurements to keep across builds that change attention alone",
    )
    parser.add_argument("--plots", type=Path, help="the folder to draw the manual's plot into")
    parser.add_argument("--ray-plots", type=Path, help="the folder to draw the clips' rays into")
    given = parser.parse_args()
    names = given.rows.split(",")
    if unknown := set(names) - set(ROWS):
        parser.error(f"no rows {', '.join(unknown)}: there are {', '.join(ROWS)}")
    with tempfile.TemporaryDirectory() as scratch:
        cache = given.cache or build_cache()
        run = Run(given.data, given.material, given.split, cache, Path(scratch), given.misses)
        table(["Measure", "Result"], (row for name in names for row in ROWS[name](run)))
        if given.plots:
            plot_picks(run, given.plots / "picks.svg")
        for person in run.people if given.ray_plots else []:
            clips.plot_rays(person, given.ray_plots / f"{person.name}.png")


if __name__ == "__main__":
    main()
