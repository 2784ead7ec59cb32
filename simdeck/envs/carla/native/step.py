"""The kernel that does what a server's tick does: it moves every road user, and turns the lights."""

import math

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.physics.carla_motion import Contact, Mover, Solids, move
from simdeck.driving.road_users import ABSENT, OBSTACLE, WALKER
from simdeck.driving.task.progress import GREEN, RED, YELLOW
from simdeck.envs.carla.driving.lane_keeping import LANE_REACH_M, nearest_node
from simdeck.envs.carla.hazards.kinds import KINDS
from simdeck.envs.carla.towns.signals import ALL_RED_S, GREEN_S, POLE_EXTENT, YELLOW_S
from simdeck.envs.carla.towns.tables import NONE, Town
from simdeck.envs.carla.world.tables import BACKGROUND, STROLLER, TRAFFIC_LIGHT, World, Worlds, world_of
from simdeck.envs.carla.world.trips import collide
from simdeck.kernels import Array, Table, inlined, inner, kernel

_POLE, _BUILDING = -1, -2
_CLASH = KINDS.index("SignalJunctionCrossingRoute")  # The hazard that changes colours.


@kernel
def start_world(worlds: Worlds, number: int, town: Town, movers: Table[Mover], models: Table[Mover]) -> None:
    """Make a world ready to be measured. Its named actors have their `movers`; the others get a model's."""
    world = world_of(worlds, number)
    for row in range(len(world.trips), len(world.users)):
        movers[row] = models[world.drivers[row].model if world.drivers[row].role == BACKGROUND else -1]
    for row in range(len(world.users)):
        user = world.users[row]
        user.position = complex(np.complex64(user.position))  # A server is sent 32 bits.
        movers[row].radius_m = math.hypot(user.half_length_m, user.half_width_m)
    _turn_lights(world, town, 1, False)
    _follow_ground(world, town)


@kernel
def tick(worlds: Worlds, town: Town, movers: Array, contacts: Table[Contact], active: Mask) -> None:
    """Advance the active worlds by the controls of their drivers."""
    for number in range(len(active)):
        if active[number]:
            world = world_of(worlds, number)
            _apply_controls(world, movers[number])
            solids = Solids(world.users, movers[number], world.ranks, town.fixtures)
            for contact in contacts[: move(solids, contacts, world.clock.step_s)]:
                _report(world, town, contact)
            _follow_ground(world, town)
            _turn_lights(world, town, world.clock.step + 2, world.clock.hazards_met[_CLASH] > 0)


@inlined
def _apply_controls(world: World, movers: Table[Mover]) -> None:
    """Hand each driver's controls to its mover, rounded to 32 bits."""
    for row in range(len(movers)):
        mover, driver = movers[row], world.drivers[row]
        throttle = float(np.float32(driver.throttle))
        mover.wanted_throttle, mover.wanted_brake = max(throttle, 0.0), max(-throttle, 0.0)
        mover.wanted_steer = float(np.float32(max(-1.0, min(1.0, driver.steer + driver.steer_push))))
        mover.wanted_velocity, mover.is_simulated = driver.walk_m_s, not world.users[row].is_scripted


@inner
def _report(world: World, town: Town, contact: Contact) -> None:
    """Tell each named actor of its side of a contact."""
    time_s, users = world.clock.time_s + world.clock.step_s, world.users
    if contact.other < 0:
        scenery = _POLE if town.fixtures[-1 - contact.other].half_length_m == POLE_EXTENT[0] else _BUILDING
        if contact.user < len(world.trips):
            collide(world.trips[contact.user], users[contact.user], scenery, OBSTACLE, time_s)
        return
    for own, other in ((contact.user, contact.other), (contact.other, contact.user)):
        if own < len(world.trips):
            collide(world.trips[own], users[own], other, users[other].kind, time_s)


@inner
def _follow_ground(world: World, town: Town) -> None:
    """Put walkers and named vehicles at the height of their pavements and lanes. A vehicle tilts too."""
    for row in range(len(world.users)):
        user, driver = world.users[row], world.drivers[row]
        if driver.role == STROLLER:
            user.z = town.pavements[driver.paving].z
        elif row < len(world.trips) and user.kind != ABSENT:
            point = world.points[driver.first_point + driver.index]
            is_on_route = (
                user.kind != WALKER and abs(complex(point.x, point.y) - user.position) < LANE_REACH_M
            )
            number = point.node if is_on_route else nearest_node(town, user)
            if number != NONE:
                node = town.nodes[number]
                ahead_m = ((user.position - node.position) * node.direction.conjugate()).real
                user.z = node.z + node.slope * max(-LANE_REACH_M, min(LANE_REACH_M, ahead_m))
                rise = 0j if user.kind == WALKER else node.slope * user.direction * node.direction.conjugate()
                world.trips[row].pitch = math.degrees(math.atan(rise.real))
                world.trips[row].roll = math.degrees(math.atan(-rise.imag))


@inner
def _turn_lights(world: World, town: Town, ticks: int, is_tampered: bool) -> None:
    """Set the colours, so many ticks after their reset. A junction with an actor's light stands still."""
    step_s = world.clock.step_s
    green = _ticks_of(GREEN_S, step_s)
    lit = green + _ticks_of(YELLOW_S, step_s)
    turns, elapsed = divmod(ticks, lit + _ticks_of(ALL_RED_S, step_s))
    if ticks == 1 or elapsed in (0, green, lit) or is_tampered:
        colour = GREEN if elapsed < green else YELLOW if elapsed < lit else RED
        for number in range(len(town.lights)):
            light = town.lights[number]
            if ticks == 1 or not _is_held(world, town, light.junction):
                world.colours[number] = colour if turns % light.phase_count == light.phase else RED
    for trip in world.trips:
        if trip.wanted_colour:
            world.colours[trip.own_light] = trip.wanted_colour


@inlined
def _ticks_of(seconds: float, step_s: float) -> int:
    return math.ceil(seconds / step_s - 1e-4)


@inlined
def _is_held(world: World, town: Town, junction: int) -> bool:
    """Whether an actor that is a traffic light holds this junction's lights."""
    for trip in world.trips:
        if (
            trip.actor == TRAFFIC_LIGHT
            and trip.holds_junction
            and town.lights[trip.own_light].junction == junction
        ):
            return True
    return False
