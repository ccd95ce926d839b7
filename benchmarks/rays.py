"""Rays and head poses in the camera's optical frame."""

import numpy as np
from datasets import Array
from scipy.spatial.transform import Rotation

# The radius, in sigmas, that holds 90% of a 2D Gaussian.
RADIUS_90 = 2.146


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def median_ray(rays: Array) -> Array:
    return unit(np.median(rays, axis=0))


def axes(toward: Array) -> tuple[Array, Array, Array]:
    """Ahead, up and, for a ray toward the camera, to the image's left."""
    ahead = unit(toward)
    up = unit(np.cross(ahead, [1, 0, 0]))
    return ahead, up, np.cross(ahead, up)


def off_by(toward: Array, errors_deg: Array) -> Array:
    """Unit vectors that miss `toward` by pitch and yaw errors of less than 90°."""
    ahead, up, left = axes(toward)
    pitch, yaw = np.moveaxis(np.tan(np.radians(errors_deg))[..., None], -2, 0)
    return unit(ahead + pitch * up + yaw * left)


def errors_from(toward: Array, rays: Array) -> Array:
    """The inverse of `off_by`."""
    ahead, up, left = ((axis * rays).sum(axis=-1) for axis in axes(toward))
    return np.asarray(np.degrees(np.stack([np.arctan2(up, ahead), np.arctan2(left, ahead)], -1)))


def upright_head(facing: Array) -> Rotation:
    """The ROS4HRI face frame: x forward, y to the person's left, z up."""
    ahead = unit(facing)
    left = unit(np.cross([0, -1, 0], ahead))
    return Rotation.from_matrix(np.stack([ahead, left, np.cross(ahead, left)], -1))
