"""Times gaze_node from outside, on one core, beside a subscriber that only answers."""

import argparse
import itertools
import os
import statistics
import time
from pathlib import Path
from typing import Any

import rclpy
from datasets import example
from prap_gaze.msg import FaceGazeArray
from rig import BIN, Rig, camera_info, image_message, nanoseconds, video_frames

COLUMNS = [
    "",
    "sent/s",
    "answered/s",
    "rays",
    "median ms",
    "99% ms",
    "core",
    "work ms",
    "inside ms",
]


def cpu_seconds(rig: Rig) -> float:
    threads = Path(f"/proc/{rig.pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in threads) / 1e9


def play(rig: Rig, images: list[Any], rate: float, seconds: float) -> list[str]:
    """Plays the images forward and back, and returns a row of the table."""
    sent: dict[int, float] = {}
    delays: list[float] = []

    def receive(message: FaceGazeArray) -> None:
        if nanoseconds(message) in sent:
            delays.append(1000 * (time.monotonic() - sent[nanoseconds(message)]))

    timer = rig.node.create_subscription(FaceGazeArray, "gaze/faces", receive, 100)
    rig.spin(0.5)
    rig.faces.clear()
    rig.reports.clear()
    start, cpu = time.monotonic(), cpu_seconds(rig)
    stream = itertools.islice(itertools.cycle(images + images[::-1]), round(rate * seconds))
    for index, image in enumerate(stream, 1):
        now = time.monotonic()
        sent[rig.publish(image, round(1e9 / rate))] = now
        rig.spin(max(start + index / rate - time.monotonic(), 5e-4))
    elapsed, cpu = time.monotonic() - start, cpu_seconds(rig) - cpu
    facts = [
        {entry.key: entry.value for entry in report.status[0].values} for report in rig.reports[1:]
    ]
    rig.spin(0.3)
    rig.node.destroy_subscription(timer)
    rays = statistics.mean(sum(face.gaze_valid for face in m.faces) for m in rig.faces)
    ends = statistics.median(delays), statistics.quantiles(delays, n=100)[-1]
    row = [f"{value:.1f}" for value in (len(sent) / elapsed, len(delays) / elapsed, rays, *ends)]
    own = [
        f"{statistics.mean(float(f[key]) for f in facts):.1f}" if facts else ""
        for key in ("work_ms", "latency_ms")
    ]
    return [*row, f"{100 * cpu / elapsed:.1f}%", *own]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--size", type=int, nargs=2, default=[640, 480], metavar=("W", "H"))
    parser.add_argument("--rates", type=float, nargs="+", default=[30, 300], metavar="HZ")
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    size = (options.size[0], options.size[1])
    images = [image_message(frame) for frame in video_frames(options.video, size, 150)]
    bare = example("bare_subscriber")

    node_core, *others = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others or [node_core])
    rclpy.init()
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for program in (bare, BIN / "gaze_node"):
        started = time.monotonic()
        with Rig(program=["taskset", "--cpu-list", str(node_core), program], wait=False) as rig:
            rig.info = camera_info(size, 65)
            while not rig.faces:
                rig.publish(images[0], 10**9 // 30)
                rig.spin(1 / 30)
            first = time.monotonic() - started
            for rate in options.rates:
                print(
                    "|", " | ".join([program.name, *play(rig, images, rate, options.seconds)]), "|"
                )
            memory = {name: rig.usage(name) // 1000 for name in ("VmHWM", "VmRSS", "RssAnon")}
            rig.spin(2)
            cpu = cpu_seconds(rig)
            rig.spin(5)
            idle = (cpu_seconds(rig) - cpu) / 5
    print(f"first result after {first:.2f} s; MB {memory}")
    print(f"without images {100 * idle:.2f}% of the core")
    rclpy.shutdown()


if __name__ == "__main__":
    main()
