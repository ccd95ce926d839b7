"""Times `prap-gaze report` on recorded lines of four made-up people at a table."""

import argparse
import json
import math
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from datasets import PROGRAM, installed, prap_gaze

RATE = 30
OBJECTS = {"cup": [-0.3, 0.3, 0.6], "plate": [0.0, 0.3, 0.7], "phone": [0.3, 0.3, 0.55]}
TABLE = {"name": "table", "position": [0, 0.36, 0.65], "size": [1.4, 0.04, 0.8], "surface": True}
SEATS = {
    "ann": [-0.6, -0.1, 1.1],
    "bo": [-0.2, -0.1, 1.2],
    "cy": [0.2, -0.1, 1.2],
    "di": [0.6, -0.1, 1.1],
}


def faces(name: str) -> Iterator[dict[str, Any]]:
    """Frame by frame, somebody who looks from one thing to another, and blinks in between."""
    dice, eyes = random.Random(name), SEATS[name]
    others = [seat for seat in SEATS.values() if seat != eyes]
    face = {"id": name, "origin": eyes, "box": [100, 100, 80, 90], "head": [0.5, 0.5, -0.5, 0.5]}
    while True:
        point = dice.choice([[0.0, 0.0, 0.0], dice.choice(others), *OBJECTS.values()])
        distance = math.dist(point, eyes)
        for _ in range(round(RATE * dice.uniform(0.4, 5))):
            ray = [
                (a - b) / distance + dice.gauss(0, 0.02) for a, b in zip(point, eyes, strict=True)
            ]
            yield face | {"direction": ray, "sigma_deg": 4}
        yield from [face | {"eyes_closed": True}] * 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the lines and the report: 1 GB an hour")
    parser.add_argument("--minutes", type=float, default=60)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)

    balls = [{"name": name, "position": at, "radius": 0.04} for name, at in OBJECTS.items()]
    Path("targets.yaml").write_text(json.dumps({"targets": [*balls, TABLE]}))
    people = [faces(name) for name in SEATS]
    with open("rays.jsonl", "w") as rays:
        for frame in range(round(options.minutes * 60 * RATE)):
            print(json.dumps({"time": frame / RATE, "faces": list(map(next, people))}), file=rays)
    # What analyze writes is several times as long as those lines, and is what users have.
    given = ["--targets", "targets.yaml", "--output"]
    prap_gaze("analyze", "rays.jsonl", *given, "trial.jsonl")

    command = [str(installed(PROGRAM)), "report", "trial.jsonl", *given, "report"]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status:
        raise SystemExit("the report failed")
    print(f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU time, {usage.ru_maxrss / 1e3:.0f} MB")
    for file in [Path("trial.jsonl"), *sorted(Path("report").iterdir())]:
        print(f"{file}: {file.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
