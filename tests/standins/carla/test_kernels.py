"""The quick routines against plain ones."""

import carla
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simdeck.standins.carla.geometry import Pose
from simdeck.standins.carla.rendering import raster
from simdeck.standins.carla.rendering.meshes import PIECE, TRIANGLE

SIDE, FOCAL = 40, 25.0
MIDDLE = (SIDE - 1) / 2


def matrix(pose):
    rotation = carla.Rotation(pitch=pose.pitch, yaw=pose.yaw, roll=pose.roll)
    return np.array(carla.Transform(carla.Location(*pose[:3]), rotation).get_matrix())


def cast_rays(triangles):
    """The nearest triangle, counted from 1, and its nearness, seen from the origin along x."""
    rows, columns = np.indices((SIDE, SIDE))
    rays = np.stack([np.ones((SIDE, SIDE)), (columns - MIDDLE) / FOCAL, (MIDDLE - rows) / FOCAL], axis=-1)
    found, nearest = np.zeros((SIDE, SIDE), int), np.zeros((SIDE, SIDE))
    for number, corners in enumerate(triangles, 1):
        weights = rays @ np.linalg.inv(corners)
        nearness = weights.sum(axis=-1)
        hit = (weights >= 0).all(axis=-1) & (nearness > nearest)
        found[hit], nearest[hit] = number, nearness[hit]
    return found, nearest


@pytest.mark.parametrize("seed", range(20))
def test_the_rasteriser_agrees_with_casting_rays_also_behind_the_camera(seed):
    chance = np.random.default_rng(seed)
    triangles = np.zeros(30, TRIANGLE)
    triangles["corners"], triangles["ink"] = chance.uniform(-4, 4, (30, 3, 3)), np.arange(1, 31)
    poses = [Pose(*chance.uniform((-3, -9, -9), 9), *chance.uniform(-180, 180, 3)) for _ in triangles]
    pieces = np.array([(n, n + 1, 7.0, 100.0, 0, *pose) for n, pose in enumerate(poses)], PIECE)
    inks, nearness = np.zeros((SIDE, SIDE), np.uint32), np.zeros((SIDE, SIDE), np.float32)
    projection = ((MIDDLE, FOCAL, 0.0), (MIDDLE, 0.0, -FOCAL), (1.0, 0.0, 0.0))
    raster.draw(inks, nearness, projection, (0.0, 0.0, 0.0), triangles, pieces)
    placed = zip(triangles["corners"], map(matrix, poses), strict=True)
    found, nearest = cast_rays(
        [corners @ to_world[:3, :3].T + to_world[:3, 3] for corners, to_world in placed]
    )
    assert found.any()
    assert np.array_equal(inks, found)
    assert nearness == pytest.approx(nearest, rel=1e-3)


poses = st.builds(
    Pose, *[st.floats(-50, 50)] * 3, st.floats(-40, 40), st.floats(-180, 180), st.floats(-40, 40)
)


@given(poses, poses)
def test_attached_poses_compose_as_the_clients_matrices_do(parent, child):
    assert matrix(parent.carry(child)) == pytest.approx(matrix(parent) @ matrix(child), abs=1e-3)
