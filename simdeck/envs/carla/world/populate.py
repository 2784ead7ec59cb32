"""Draws the places of the cars and walkers that a scenario does not name."""

from simdeck.driving.road_users import ABSENT, CAR, WALKER, RoadUser, same_level, squared
from simdeck.driving.task.progress import join_route, route_of
from simdeck.envs.carla.driving.routes import RENEW_ROUTE_M, wander
from simdeck.envs.carla.towns.tables import NONE, Town
from simdeck.envs.carla.world.models import BACKGROUND_CARS, MODELS, USUAL_BLUEPRINTS
from simdeck.envs.carla.world.tables import BACKGROUND, STROLLER, Driver, World, Worlds, world_of
from simdeck.kernels import Table, inlined, inner, kernel
from simdeck.splitmix import uniform

WANDER_POINTS = 128
"""The room that a background car has for its route."""

_CAR_EXTENTS = tuple(MODELS[name].extent for name in BACKGROUND_CARS)
_WALKER_EXTENT = MODELS[USUAL_BLUEPRINTS["pedestrian"]].extent
_NAMED_SPACING_M, _CAR_SPACING_M, _LANE_SPACING_M, _WALKER_SPACING_M = 10.0, 9.0, 2.9, 3.0
_WALKING_M_S = (1.0, 1.6)
_RANDOM_TRIES = 30
_KEPT_POINTS = 6


@kernel
def add_cars(worlds: Worlds, number: int, town: Town, first: int, count: int, cruise_m_s: float) -> int:
    """Fill so many rows with cars, or as many as fit, and return how many. Each has its `first_point`."""
    world = world_of(worlds, number)
    for row in range(first, first + count):
        user, driver = world.users[row], world.drivers[row]
        node = draw_start(worlds, number, town, _CAR_SPACING_M)
        if node == NONE:
            return row - first
        driver.model = int(uniform(world.clock) * len(_CAR_EXTENTS))
        here = town.nodes[node]
        _put(user, CAR, here.position, here.direction, here.z, _CAR_EXTENTS[driver.model])
        driver.role, driver.cruise_m_s, driver.obeys_signals = BACKGROUND, cruise_m_s, True
        route = world.points[driver.first_point : driver.first_point + WANDER_POINTS]
        driver.point_count = wander(route, town, world.clock, 0, node)
    return count


@kernel
def add_walkers(worlds: Worlds, number: int, town: Town, first: int, count: int) -> int:
    """As `add_cars`, for walkers on the pavements."""
    world, places = world_of(worlds, number), len(town.pavements)
    for row in range(first, first + count):
        user, driver = world.users[row], world.drivers[row]
        driver.paving = NONE
        for attempt in range(_RANDOM_TRIES + places if places else 0):
            place = _next_place(world, attempt, places, driver.paving)
            driver.paving = place
            if _is_apart(world.users, town.pavements[place].position, _WALKER_SPACING_M):
                break
        else:
            return row - first
        paving = town.pavements[driver.paving]
        driver.role, driver.paving_step = STROLLER, 1 if uniform(world.clock) < 0.5 else -1
        driver.cruise_m_s = _WALKING_M_S[0] + uniform(world.clock) * (_WALKING_M_S[1] - _WALKING_M_S[0])
        _put(user, WALKER, paving.position, paving.direction * driver.paving_step, paving.z, _WALKER_EXTENT)
    return count


@kernel
def draw_start(worlds: Worlds, number: int, town: Town, spacing_m: float) -> int:
    """A node away from junctions, from named actors, and by a spacing from others in its lane; or `NONE`."""
    world, node = world_of(worlds, number), NONE
    named, others = world.users[: len(world.trips)], world.users[len(world.trips) :]
    for attempt in range(_RANDOM_TRIES + len(town.nodes)):
        node = _next_place(world, attempt, len(town.nodes), node)
        here = town.nodes[node]
        if not here.is_clear or not _is_apart(named, here.position, _NAMED_SPACING_M):
            continue
        for other in others:
            local = (other.position - here.position) * here.direction.conjugate()
            is_in_lane = abs(local.real) < spacing_m and abs(local.imag) < _LANE_SPACING_M
            if is_in_lane and other.kind != ABSENT and same_level(other.z, here.z, 0.0):
                break
        else:
            return node
    return NONE


@inlined
def renew_route(world: World, town: Town, driver: Driver, user: RoadUser) -> None:
    """Give a background car more road, once it nears the end of its route."""
    if driver.end_m - driver.along_m > RENEW_ROUTE_M or driver.index <= 2 * _KEPT_POINTS:
        return
    route = world.points[driver.first_point : driver.first_point + WANDER_POINTS]
    last = route[driver.point_count - 1]
    if town.nodes[last.node].successor_count:
        dropped, node = driver.index - _KEPT_POINTS, last.node
        stood_m = driver.stood_m - route[dropped].along_m
        for index in range(dropped, driver.point_count):
            route[index - dropped] = route[index]
        driver.point_count = wander(route, town, world.clock, driver.point_count - dropped, node)
        join_route(driver, user, route_of(driver, world.points))
        driver.stood_m = stood_m


@inlined
def _next_place(world: World, attempt: int, count: int, last: int) -> int:
    """Places are tried at random, and then all in turn."""
    return int(uniform(world.clock) * count) if attempt < _RANDOM_TRIES else (last + 1) % count


@inner
def _is_apart(users: Table[RoadUser], position: complex, spacing_m: float) -> bool:
    for user in users:
        if user.kind != ABSENT and squared(user.position - position) < spacing_m * spacing_m:
            return False
    return True


@inlined
def _put(
    user: RoadUser, kind: int, position: complex, direction: complex, z: float, extent: tuple[float, ...]
) -> None:
    user.kind, user.position, user.direction, user.z = kind, position, direction, z
    user.half_length_m, user.half_width_m, user.height_m = extent[0], extent[1], 2 * extent[2]
