"""Times the library beside Intel's pipeline, MediaPipe and a ResNet-18, and the command line."""

import argparse
import json
import os
import random
import statistics
import subprocess
import time
import venv
from collections.abc import Callable
from pathlib import Path

import timm
import torch
from datasets import ROOT, example, prap_gaze

# Each clip with one face, and the square around that face.
FACES = {
    "listener_720p.mp4": "560:560:200:0",
    "close_up.mp4": "360:360:240:0",
    "frontal.mp4": "360:360:140:0",
}
# One person each, who talks, turns or nods, at 30 frames a second.
MOVING = ["talking_with_glances.mp4", "beside_the_camera.mp4", "glances_outdoors.mp4"]


def ffmpeg(output: Path, *arguments: object) -> Path:
    """Makes twelve seconds at 30 frames a second, unless they are there."""
    if not output.exists():
        command = ["ffmpeg", "-v", "error", *arguments, "-r", 30, "-t", 12, "-crf", 16]
        subprocess.run([*map(str, command), "-preset", "ultrafast", output], check=True)
    return output


def make_clips(clips: Path, folder: Path) -> list[Path]:
    def sized(source: str, name: str, width: int, height: int) -> Path:
        fit = f"scale=-2:{height},crop={width}:{height},minterpolate=30:mi_mode=blend"
        return ffmpeg(folder / f"{name}.mp4", "-i", clips / source, "-vf", fit)

    def crowd(columns: int) -> Path:
        """Two rows of people, each from another moment of their clip."""
        inputs, cuts, count = [], "", 2 * columns
        for index, (name, box) in enumerate((list(FACES.items()) * 3)[:count]):
            inputs += ["-stream_loop", "-1", "-ss", str(index // 3), "-i", str(clips / name)]
            cuts += f"[{index}]crop={box},scale=320:320,minterpolate=30:mi_mode=blend[p{index}];"
        cuts += "".join(f"[p{index}]" for index in range(count))
        cuts += f"xstack=grid={columns}x2,pad=1280:720:-1:-1:gray"
        return ffmpeg(folder / f"{count}_faces.mp4", *inputs, "-filter_complex", cuts)

    pan = "crop=640:480:320+200*sin(2*t):100"
    return [
        sized("close_up.mp4", "1_face_vga", 640, 480),
        *(sized("listener_720p.mp4", f"1_face_{h}p", h * 16 // 9, h) for h in (720, 2160)),
        *(clips / name for name in MOVING),
        ffmpeg(folder / "1_face_pan.mp4", "-i", clips / "stare.mp4", "-vf", pan),
        crowd(2),
        crowd(4),
        sized("backs_and_empty_room.mp4", "nobody_720p", 1280, 720),
    ]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def resnet_milliseconds() -> float:
    """The network alone, on one thread in f32."""
    torch.set_num_threads(1)
    network, face = timm.create_model("resnet18").eval(), torch.randn(1, 3, 224, 224)
    with torch.inference_mode():
        return 1e3 * statistics.median(seconds(lambda: network(face)) for _ in range(50))


def mediapipe_python(folder: Path) -> Path:
    """In an environment of its own, because it needs another NumPy than ours."""
    python = folder / "mediapipe/bin/python"
    if not python.exists():
        venv.create(folder / "mediapipe", with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "mediapipe==0.10.21"], check=True)
    return python


def library(shared: Path, clips: list[Path], folder: Path) -> None:
    bench, python = example("beside_intel"), mediapipe_python(folder)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    pictures = [shared / "data" / name / "images" for name in ("london", "in-the-wild")]
    subprocess.run([bench, shared / "peers/intel", *clips, *pictures], check=True)
    for clip in (clip for clip in clips if clip.name in MOVING or "1_face" in clip.name):
        command = [python, Path(__file__).with_name("face_mesh_time.py"), clip]
        timed = subprocess.run(command, capture_output=True, text=True, check=True)
        print(f"MediaPipe on {clip.name}: {timed.stdout.strip()} ms", flush=True)
    print(f"ResNet-18 at 224 pixels in PyTorch: {resnet_milliseconds():.1f} ms a face")


def on_one_core_and_two(name: str, frames: int, *arguments: object) -> None:
    cores, rates = sorted(os.sched_getaffinity(0)), []
    for count in (1, 2):
        os.sched_setaffinity(0, cores[:count])
        rates.append(frames / seconds(lambda: prap_gaze(*arguments)))
    os.sched_setaffinity(0, cores)
    one, two = rates
    print(f"{name}: {one:.0f} a second on one core, {two:.0f} on two, {two / one:.2f} times")


def report(name: str, count: int, *arguments: object) -> None:
    spent = seconds(lambda: prap_gaze(*arguments))
    print(f"{name}: {spent:.2f} s, {count / spent:.0f} a second", flush=True)


def command_line(shared: Path, clips: list[Path], folder: Path) -> None:
    dice, columbia = random.Random(1), shared / "data/columbia"
    for count in (1000, 10_000):
        places = [[dice.uniform(-1, 1), 0.35, dice.uniform(0.1, 1.5)] for _ in range(count)]
        targets = [{"name": f"t{n}", "position": p, "radius": 0.03} for n, p in enumerate(places)]
        (file := folder / "targets.yaml").write_text(json.dumps({"targets": targets}))
        [figures] = prap_gaze("bench", clips[0], "--targets", file, "--json")
        [attention] = [stage for stage in figures["stages"] if stage["stage"] == "attention"]
        print(f"attention with {count} targets: {attention['mean_ms']:.3f} ms a frame")

    pictures = (sorted(columbia.glob("images/*.jpg")) * 3)[:10_000]
    long = folder / "long.mp4"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-y", "-stream_loop", "14", "-i", clips[1], "-c", "copy", long],
        check=True,
    )
    camera, output = ["--camera", columbia / "camera.yaml"], ["--output", folder / "lines.jsonl"]
    report("analyze, one picture", 1, "analyze", pictures[0], *camera, *output)
    on_one_core_and_two("analyze, 720p video", 5400, "analyze", long, *output)
    talks = [shared / "data/clips" / MOVING[0]] * 10
    on_one_core_and_two("analyze, ten small videos", 4480, "analyze", *talks, *output)
    on_one_core_and_two("report, ten small videos", 4480, "report", *talks, "--output", folder)
    on_one_core_and_two("report, 720p video", 5400, "report", long, "--output", folder / "report")
    report("analyze, pictures", len(pictures), "analyze", *pictures, *camera, *output)
    report("evaluate", len(set(pictures)), "evaluate", columbia, "--json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with data/, peers/ and training/")
    parser.add_argument("part", choices=["library", "commands"])
    options = parser.parse_args()
    (folder := ROOT / "out/speed").mkdir(parents=True, exist_ok=True)
    shared = options.shared.resolve()
    clips = make_clips(shared / "data/clips", folder)
    part = command_line if options.part == "commands" else library
    part(shared, clips, folder)


if __name__ == "__main__":
    main()
