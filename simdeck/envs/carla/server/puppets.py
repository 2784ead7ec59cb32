"""The actors of hazards on a server. They have no physics: each step puts them where the tables have them."""

from typing import Any

import carla

from simdeck.driving.hazards.options import ACTORS
from simdeck.driving.road_users import ABSENT, WALKER
from simdeck.driving.roads.polyline import index_at
from simdeck.envs.carla.hazards.plan import BLUEPRINTS
from simdeck.envs.carla.server.session import Session
from simdeck.envs.carla.server.spawn import WALKER_LIFT_M, transform
from simdeck.envs.carla.towns.tables import NONE
from simdeck.envs.carla.world.episodes import Episodes
from simdeck.envs.carla.world.models import set_extent
from simdeck.errors import SimulatorError

_HIDDEN_M = 500.0  # Under the ground, where scenario_runner keeps its own until they are due.
_SHIFTS_M = (0, 8, -8, 16, -16, 24, -24)


class Puppets:
    """Spawns the actors of an episode's hazards, and hides them."""

    def __init__(self, session: Session, episodes: Episodes) -> None:
        self._episodes, worlds = episodes, episodes.worlds
        self._ids: dict[int, int] = {}
        self._hiding: dict[int, Any] = {}
        self._shown: set[int] = set()
        for number in range(worlds.clocks["hazard_count"].item(0)):
            if (row := worlds.hazards["row"].item(0, number)) != NONE:
                self._spawn(session, row, worlds.scripts[0, number])

    def commands(self) -> list[Any]:
        """Those that move each actor that is shown, and hide each that no longer is."""
        commands = []
        for row, actor_id in self._ids.items():
            user = self._episodes.worlds.users[0, row]
            if user["kind"] != ABSENT:
                self._shown.add(row)
                z = user["z"] + (user["height_m"] / 2 if user["kind"] == WALKER else 0.0)
                commands.append(
                    carla.command.ApplyTransform(actor_id, transform(user["position"], z, user["direction"]))
                )
            elif row in self._shown:
                self._shown.remove(row)
                commands.append(self._hiding[row])
        return commands

    def _spawn(self, session: Session, row: int, script: Any) -> None:
        route = self._episodes.route(0, self._episodes.worlds.clocks["ego"].item(0))
        name = BLUEPRINTS[ACTORS[script["actor"]]]
        for shift_m in _SHIFTS_M:
            point = route[index_at(route, script["at_m"] + shift_m)]
            position, direction = complex(point["x"], point["y"]), complex(point["cos"], point["sin"])
            [actor] = session.spawn(
                [(session.blueprint(name), transform(position, point["z"] + WALKER_LIFT_M, direction))]
            )
            if not isinstance(actor, str):
                break
        else:
            raise SimulatorError(f"the server has no room for a hazard's {name}: {actor}")
        extent = actor.bounding_box.extent
        set_extent(self._episodes.worlds.users[0, row], (extent.x, extent.y, extent.z))
        under = transform(position, point["z"] - _HIDDEN_M - 5 * len(self._ids), direction)
        self._ids[row], self._hiding[row] = actor.id, carla.command.ApplyTransform(actor.id, under)
        session.client.apply_batch_sync(
            [carla.command.SetSimulatePhysics(actor.id, False), self._hiding[row]]
        )
