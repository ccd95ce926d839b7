"""Times gaze_node from outside: a video is published through DDS, with the node on one core."""

import argparse
import itertools
import os
import statistics
import time
from pathlib import Path

import rclpy
from prap_gaze.msg import FaceGazeArray
from rig import Rig, camera_info, image_message, nanoseconds, video_frames


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(rig: Rig, images: list[object], rate: float, seconds: float) -> str:
    """Plays the images forward and back, and returns a row of the table."""
    sent: dict[int, float] = {}
    delays: list[float] = []

    def receive(message: FaceGazeArray) -> None:
        if nanoseconds(message) in sent:
            delays.append(1000 * (time.monotonic() - sent[nanoseconds(message)]))

    timer = rig.node.create_subscription(FaceGazeArray, "gaze/faces", receive, 100)
    rig.spin(0.5)
    rig.faces.clear()
    start, cpu = time.monotonic(), cpu_seconds(rig.process.pid)
    stream = itertools.islice(itertools.cycle(images + images[::-1]), round(rate * seconds))
    for index, image in enumerate(stream, 1):
        now = time.monotonic()
        sent[rig.publish(image, round(1e9 / rate))] = now
        rig.spin(max(start + index / rate - time.monotonic(), 1e-4))
    elapsed, cpu = time.monotonic() - start, cpu_seconds(rig.process.pid) - cpu
    rig.spin(0.3)
    rig.node.destroy_subscription(timer)
    rays = statistics.mean(sum(face.gaze_valid for face in m.faces) for m in rig.faces)
    return (
        f"| {len(sent) / elapsed:.1f} | {len(delays) / elapsed:.1f} | {rays:.2f} "
        f"| {statistics.median(delays):.1f} | {statistics.quantiles(delays, n=100)[-1]:.1f} "
        f"| {100 * cpu / elapsed:.0f}% |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--size", type=int, nargs=2, default=[640, 480], metavar=("W", "H"))
    parser.add_argument("--rates", type=float, nargs="+", default=[30, 120], metavar="HZ")
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    size = (options.size[0], options.size[1])
    images = [image_message(frame) for frame in video_frames(options.video, size, 150)]

    node_core, *others = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others or [node_core])
    rclpy.init()
    with Rig(prefix=["taskset", "--cpu-list", str(node_core)]) as rig:
        rig.info = camera_info(size, 65)
        rig.show(images[0], 5)
        print("| sent/s | answered/s | rays a frame | median ms | 99th pct ms | of the core |")
        print("|---|---|---|---|---|---|")
        for rate in options.rates:
            print(measure(rig, images, rate, options.seconds))
    rclpy.shutdown()


if __name__ == "__main__":
    main()
