"""Pictures and messages that the tests and the benchmarks show to the node."""

import array
import io
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Quaternion, TransformStamped, Vector3
from PIL import Image as Picture
from PIL import ImageDraw
from prap_gaze.msg import Target
from sensor_msgs.msg import Image

GREY = (135, 135, 135)


def stamp(nanoseconds: int) -> Any:
    return Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def link(parent: str, child: str, time: int = 0, turn: float = 0, **position: float) -> Any:
    """`turn` is about y, in radians."""
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp(time)
    message.transform.translation = Vector3(**position)
    message.transform.rotation = Quaternion(y=math.sin(turn / 2), w=math.cos(turn / 2))
    return message


def ball(name: str, position: Any, frame: str = "", time: int = 0) -> Any:
    target = Target(name=name, radius=0.03)
    target.pose.header.frame_id, target.pose.header.stamp = frame, stamp(time)
    target.pose.pose.position = position
    return target


def on_the_table(x: float) -> Any:
    """The demo's head looks at 0.14 in the pose "blue_ball"."""
    return Point(x=x, y=0.125, z=0.43)


def cut_out(picture: Picture.Image, box: tuple[int, int, int, int]) -> Picture.Image:
    """The oval in a box, with nothing around it."""
    head = picture.crop(box).convert("RGBA")
    oval = Picture.new("L", head.size)
    ImageDraw.Draw(oval).ellipse((0, 0, *head.size), fill=255)
    head.putalpha(oval)
    return head


def crowd(
    size: tuple[int, int], heads: Iterable[tuple[Picture.Image, float, float, int]]
) -> Picture.Image:
    """Heads with their middles at x and y and with a height in pixels; later ones in front."""
    picture = Picture.new("RGB", size, GREY)
    for head, x, y, height in heads:
        sized = head.resize((round(head.width * height / head.height), height))
        picture.paste(sized, (round(x - sized.width / 2), round(y - height / 2)), sized)
    return picture


def saved(picture: Picture.Image, kind: str) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind)
    return file.getvalue()


def raw_message(pixels: Any, encoding: str, padding: int = 0, height: int = 0) -> Any:
    """From rows of samples, in the array's byte order."""
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, [(0, 0), (0, padding)], constant_values=255)
    message = Image(width=pixels.shape[1], height=height or len(pixels), step=rows.shape[1])
    message.encoding, message.is_bigendian = encoding, int(pixels.dtype.byteorder == ">")
    message.data = array.array("B", rows.tobytes())
    return message


def encoded(picture: Picture.Image, encoding: str, padding: int = 0, order: str = "<") -> Any:
    """As a driver would send a picture. Bayer data of 16 bits fills 12 of them."""
    rgb = np.asarray(picture)
    height, width, _ = rgb.shape
    # BT.601 in video range, with the colour of each pair of pixels averaged.
    to_yuv = [[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]]
    yuv = rgb @ np.transpose(to_yuv) + [16, 128, 128]
    luma, chroma = yuv[..., 0], yuv[..., 1:].reshape(height, -1, 2, 2).mean(2)
    family = encoding if encoding.startswith("nv") else encoding.rstrip("168")
    if family in ("yuv422", "uyvy", "yuv422_yuy2", "yuyv"):
        planes = [luma, chroma.reshape(height, width)]
        pixels = np.dstack(planes[::-1] if family in ("yuv422", "uyvy") else planes)
    elif family in ("nv12", "nv21"):
        quarter = (chroma[::2] + chroma[1::2])[..., :: 1 if family == "nv12" else -1] / 2
        pixels = np.vstack([luma, quarter.reshape(-1, width)])
    elif family.startswith("bayer"):
        tile = np.reshape(["rgb".index(colour) for colour in family[-4:]], (2, 2))
        channel = np.tile(tile, (height // 2, width // 2))
        pixels = np.take_along_axis(rgb, channel[..., None], 2)
    elif family == "mono":
        pixels = np.asarray(picture.convert("L"))
    else:
        pixels = np.asarray(picture.convert("RGBA"))[..., ["rgba".index(c) for c in family]]
    samples = np.round(pixels).astype(np.uint8)
    if encoding.endswith("16"):
        gain = 16 if family.startswith("bayer") else 257
        wide = samples.astype(np.uint16) * gain
        return raw_message(wide.astype(order + "u2"), encoding, padding)
    return raw_message(samples, encoding, padding, height)
