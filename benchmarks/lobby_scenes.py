"""Videos of real faces in a real room, put together for the lobby's benchmark."""

import io
import math
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw
from scipy.spatial.transform import Rotation

SIZE, FOV_DEG = (640, 480), 65
FOCAL = SIZE[0] / 2 / math.tan(math.radians(FOV_DEG / 2))
# The wall that a panning camera sees parts of, with the same focal length.
WALL = (2400, 900)
NOISE_LEVELS = 3


def frames_of(clip: Path, rate: int, filters: str = "null") -> list[Picture.Image]:
    command = ["ffmpeg", "-v", "error", "-i", str(clip), "-vf", f"fps={rate},{filters}"]
    stream = subprocess.check_output([*command, "-f", "image2pipe", "-c:v", "bmp", "-"])
    size = int.from_bytes(stream[2:6], "little")
    return [Picture.open(io.BytesIO(stream[at : at + size])) for at in range(0, len(stream), size)]


@dataclass
class Figure:
    """A picture on the wall's plane. Its middle is in metres from the camera's axis."""

    picture: Picture.Image
    height: float
    x: float
    distance: float
    y: float = 0.0


def head_of(picture: Picture.Image, box: Sequence[float]) -> Picture.Image:
    """The oval in a box, with nothing around it."""
    head = picture.crop((box[0], box[1], box[2], box[3])).convert("RGBA")
    oval = Picture.new("L", head.size)
    ImageDraw.Draw(oval).ellipse((0, 0, *head.size), fill=255)
    head.putalpha(oval)
    return head


def placed(background: Picture.Image, figures: Iterable[Figure]) -> Picture.Image:
    scene = background.copy()
    for figure in sorted(figures, key=lambda figure: -figure.distance):
        picture, pixels_a_metre = figure.picture.convert("RGBA"), FOCAL / figure.distance
        scale = figure.height * pixels_a_metre / picture.height
        sized = picture.resize((round(picture.width * scale), round(picture.height * scale)))
        left = (scene.width - sized.width) / 2 + figure.x * pixels_a_metre
        top = (scene.height - sized.height) / 2 + figure.y * pixels_a_metre
        scene.paste(sized, (round(left), round(top)), sized)
    return scene


def seen_from(wall: Picture.Image, pans_deg: Iterable[float]) -> Picture.Image:
    """The mean of what a camera sees at these angles, as during one exposure."""

    def matrix(size: tuple[int, int]) -> np.ndarray:
        return np.array([[FOCAL, 0, size[0] / 2], [0, FOCAL, size[1] / 2], [0, 0, 1]])

    def view(pan: float) -> Picture.Image:
        turn = Rotation.from_euler("y", pan, degrees=True).as_matrix()
        warp = matrix(wall.size) @ turn @ np.linalg.inv(matrix(SIZE))
        numbers = (warp / warp[2, 2]).ravel()[:8].tolist()
        return wall.transform(
            SIZE, Picture.Transform.PERSPECTIVE, numbers, Picture.Resampling.BILINEAR
        )

    views = [np.asarray(view(pan)) for pan in pans_deg]
    return Picture.fromarray((np.sum(views, axis=0, dtype=np.uint16) // len(views)).astype("u1"))


def write_video(path: Path, frames: Iterable[Picture.Image], rate: int) -> Path:
    """With sensor noise and JPEG."""
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*SIZE), "-r", str(rate)]
    # The filter's strength is about 1.7 times the standard deviation.
    noise = f"format=yuv420p,noise=c0s={round(1.7 * NOISE_LEVELS)}:c0f=t"
    partial = path.with_suffix(".partial.avi")
    output = ["-vf", noise, "-c:v", "mjpeg", "-q:v", "4", "-y", str(partial)]
    command = ["ffmpeg", "-v", "error", *raw, "-i", "-", *output]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        encoder.stdin.writelines(frame.tobytes() for frame in frames)
    return partial.rename(path)
