"""Eye contact in single pictures, and how soon a look at the robot starts."""

from pathlib import Path

import numpy as np
from datasets import Evaluation, direction
from replay import as_lines, events, made_up_face, replay


def false_contacts(columbia: Evaluation) -> float:
    """The share of the looks 15° or more aside that count as contact."""
    aside = np.hypot(columbia["true_pitch_deg"], columbia["true_yaw_deg"]) >= 15
    return float(columbia["contact"][aside].mean())


def start_delay(rate: int, before_deg: tuple[float, float], scratch: Path) -> float:
    """From the first frame that looks into the lens, after a second at another pitch and yaw."""
    lens, eyes = direction(0, 0), np.array([0, 0, 1])
    rays = [direction(*before_deg)] * rate + [lens] * 2 * rate
    lines = as_lines("look", (made_up_face(eyes, ray, 4.0, lens) for ray in rays), rate)
    [started] = events(replay(lines, scratch)["look"], "robot_look_started")
    return float(started["time"] - 1)
