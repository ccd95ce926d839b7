"""Measures the weights, prints the model card's tables and draws its plots.

./run python benchmarks/accuracy.py DATA MATERIAL [--split NAME] [--model FILE] [--plots FOLDER]
"""

import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from datasets import Array, Evaluation, evaluate, far_columbia, lowered_eyes
from plots import figure, save, table

# Columbia has no such column, so these are model-labelled.
GLASSES = [1, 8, 10, 12, 17, 22, 26, 28, 36, 43, 50]
COARSER = [1.0, 1.5, 2.2, 3.0]


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.{1 if share < 0.1 else 0}f}%"


def summary(name: str, result: Evaluation) -> list[str]:
    figures, errors = result.figures, result.errors()
    slopes = [figures[axis] for axis in ("pitch_slope", "yaw_slope") if figures[axis] is not None]
    quarters = np.array_split(errors[np.argsort(result["sigma_deg"])], 4)
    return [
        name,
        f"{len(errors)} of {sum(face['true_pitch_deg'] is not None for face in result.faces)}",
        f"{figures['mean_error_deg']:.1f}°",
        ", ".join(f"{slope:.2f}" for slope in slopes),
        percent(figures["inside_90_percent_region"]),
        ", ".join(f"{quarter.mean():.1f}°" for quarter in quarters),
        percent(figures["closed_false_alarms"]),
    ]


def grouped(values: Array, groups: Array) -> tuple[Array, list[float]]:
    names = np.unique(groups)
    return names, [float(values[groups == name].mean()) for name in names]


def breakdown(columbia: Evaluation, far: dict[float, Evaluation], path: Path) -> None:
    errors, glasses = columbia.errors(), np.isin(columbia["person_label"], GLASSES)
    page, (people, head, angle, size) = figure(2, 2, "mean error (°)")
    names, means = grouped(errors, columbia["person_label"])
    order = np.argsort(means)
    colours = np.where(np.isin(names, GLASSES), "C1", "C0")[order]
    people.bar([f"{name:.0f}" for name in names[order]], np.array(means)[order], color=colours)
    people.set_xlabel("person (orange: glasses)")
    aside = np.hypot(columbia["true_pitch_deg"], columbia["true_yaw_deg"])
    for axes, groups, label in [
        (head, columbia["head_yaw_deg_label"], "head yaw (°)"),
        (angle, 5 * np.round(aside / 5), "gaze from the lens (°)"),
    ]:
        for chosen, name in [(~glasses, "no glasses"), (glasses, "glasses")]:
            axes.plot(*grouped(errors[chosen], groups[chosen]), "o-", label=name)
        axes.set(xlabel=label, ylim=0)
    head.legend()
    sizes = {0.67: columbia} | far
    size.plot(list(sizes), [result.errors().mean() for result in sizes.values()], "o-")
    size.set(xlabel="millimetres a pixel", ylim=0)
    save(page, path)


def responses(results: dict[str, Evaluation], path: Path) -> None:
    page, panels = figure(1, 2, "estimate (°), with one standard deviation")
    for axes, axis in zip(panels, ["pitch", "yaw"], strict=True):
        for name, result in results.items():
            truth, estimates = 5 * np.round(result[f"true_{axis}_deg"] / 5), result[f"{axis}_deg"]
            angles, means = grouped(estimates, truth)
            spread = [estimates[truth == angle].std() for angle in angles]
            axes.errorbar(angles, means, spread, fmt="o-", markersize=3, capsize=2, label=name)
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.7)
        axes.set_xlabel(f"true {axis} (°)")
    panels[0].legend()
    save(page, path)


def groups_table(columbia: Evaluation) -> Iterable[list[str]]:
    errors, glasses = columbia.errors(), np.isin(columbia["person_label"], GLASSES)
    turned = np.abs(columbia["head_yaw_deg_label"])
    for name, chosen in [
        ("No glasses", ~glasses),
        ("Glasses", glasses),
        *((f"Head turned {angle}°", turned == angle) for angle in (0, 15, 30)),
    ]:
        yield [name, f"{errors[chosen].mean():.1f}°"]
    means = grouped(errors, columbia["person_label"])[1]
    yield ["Best and worst person", f"{min(means):.1f}°, {max(means):.1f}°"]
    for axis in ("pitch", "yaw"):
        misses = columbia[f"{axis}_deg"] - columbia[f"true_{axis}_deg"]
        offsets = np.std(grouped(misses, columbia["person_label"])[1])
        name = f"{axis.title()}: bias, spread, spread of people's offsets"
        yield [name, f"{misses.mean():+.1f}°, {misses.std():.1f}°, {offsets:.1f}°"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the real data sets")
    parser.add_argument("material", type=Path, help="the folder with ict-facekit/")
    parser.add_argument("--split", default="test", choices=["develop", "test"])
    parser.add_argument("--model", default="", help="a weights file instead of the packaged one")
    parser.add_argument("--plots", type=Path, help="the folder to draw into")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def measure(folder: Path) -> Evaluation:
            return evaluate(folder, given.split, scratch, "--set", f"model={given.model}")

        real = {name: measure(given.data / name) for name in ("columbia", "london", "pointing04")}
        far = {mm: measure(far_columbia(given.data, given.split, mm, scratch)) for mm in COARSER}
        lowered = {
            "lowered eyes, rendered": measure(lowered_eyes(given.material, given.split, scratch))
        }
        closed, wild = (measure(given.data / name) for name in ("closed-eyes", "in-the-wild"))

    rows = real | {f"columbia at {mm} mm a pixel": far[mm] for mm in far} | lowered
    columns = (
        "Data set|Rays|Mean error|Slopes|In σ's 90% region|Error by σ's quarters|Called closed"
    )
    table(columns.split("|"), (summary(*row) for row in rows.items()))
    table(["columbia", "Error"], groups_table(real["columbia"]))
    flagged = percent(closed.figures["closed_recall"])
    sigmas = [face["sigma_deg"] for face in closed.faces if face["sigma_deg"] is not None]
    print(f"closed eyes: {flagged} flagged, {percent(len(sigmas) / len(closed.faces))} with a ray")
    print(f"  of a median sigma of {np.median(sigmas):.1f}°")
    print(f"in-the-wild: {percent(wild.figures['closed_false_alarms'])} called closed")
    if given.plots:
        breakdown(real["columbia"], far, given.plots / "error.svg")
        del real["london"]
        responses(real | lowered, given.plots / "response.svg")


if __name__ == "__main__":
    main()
