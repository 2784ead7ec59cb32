"""SMAC's and SMACv2's own interface, for code such as PyMARL's that was written against it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from simdeck.backend import BatchResults
from simdeck.envs.sc2.smac.env import SmacEnv, SmacV2Env
from simdeck.kernels import Array


class StarCraft2Env:
    """In place of `smac.env.StarCraft2Env`. It takes the options of `smac`, and plays on `native` by default.

    >>> env = StarCraft2Env(map_name="3m", seed=0)
    >>> observations, state = env.reset()
    >>> reward, terminated, info = env.step([4, 4, 4])
    >>> env.get_env_info()["n_actions"], len(env.get_obs()), env.get_avail_agent_actions(0)
    (9, 3, [0, 1, 1, 1, 1, 1, 0, 0, 0])
    """

    env_type: ClassVar[type[SmacEnv]] = SmacEnv

    def __init__(self, map_name: str | None = None, replay_dir: str = "", **options: Any) -> None:
        named = {} if map_name is None else {"map_name": map_name}
        self.env = self.env_type({"engine": "native", "render_mode": "rgb_array"} | named | options)
        layout, self.replay_dir = self.env.layout, replay_dir
        self.map_name, self.episode_limit = self.env.options.title, layout.episode_limit
        self.n_agents = layout.agent_count
        self.n_enemies = layout.enemy_count
        self.n_actions = layout.action_count
        self.battles_won = self.battles_game = self.timeouts = self.force_restarts = 0
        self._seed = self.env.options.seed
        self._next_seed: int | None = None
        self._results = self.env.batch.blank_results()

    def reset(self) -> tuple[list[Array], Array]:
        """Start a battle, and return the observations and the state."""
        self._results, self._next_seed = self.env._reset_arrays(self._next_seed, None), None
        return self.get_obs(), self.get_state()

    def step(self, actions: Iterable[Any]) -> tuple[float, bool, dict[str, Any]]:
        """Returns the reward, whether the battle has ended or reached its limit, and the info.

        Raises:
            ValueError: If an action is not available. The battle is left as it was.
        """
        chosen, masks = [int(action) for action in actions], self._results.observations["action_mask"]
        if len(chosen) != self.n_agents:
            raise ValueError(f"give an action for each of the {self.n_agents} agents, not {len(chosen)}")
        for agent, action in enumerate(chosen):
            if not (0 <= action < self.n_actions and (masks[agent, action] or self.env.options.heuristic_ai)):
                raise ValueError(f"agent {agent} cannot take action {action} now")
        self._results = results = self.env._step_arrays(chosen)
        return results.rewards.item(0), self._count_ending(results), self._info()

    def get_obs(self) -> list[Array]:
        return list(self._results.observations["observation"])

    def get_obs_agent(self, agent_id: int) -> Array:
        return self.get_obs()[agent_id]

    def get_state(self) -> Array:
        return self.env.state()

    def get_state_dict(self) -> dict[str, Any]:
        """The state's parts: `allies`, `enemies` and, if it has them, `last_action` and `timestep`."""
        layout, parts = self.env.layout, self.env.layout.state_parts()
        state = self.env.batch.unit_states(np.zeros(1, np.int64))[0]
        sizes = self.n_agents * len(parts["ally"]), self.n_enemies * len(parts["enemy"])
        allies, enemies, rest = np.split(state, np.cumsum(sizes))
        found = {"allies": allies.reshape(self.n_agents, -1), "enemies": enemies.reshape(self.n_enemies, -1)}
        if layout.state_last_action:
            found["last_action"] = rest[: self.n_agents * self.n_actions].reshape(self.n_agents, -1)
        return found | ({"timestep": rest[-1]} if layout.state_timestep else {})

    def get_avail_actions(self) -> list[list[int]]:
        return self._results.observations["action_mask"].tolist()  # type: ignore[no-any-return]

    def get_avail_agent_actions(self, agent_id: int) -> list[int]:
        return self._results.observations["action_mask"][agent_id].tolist()  # type: ignore[no-any-return]

    def get_visibility_matrix(self) -> Array:
        """For each agent, which agents and which enemies are within its sight."""
        shown, count = self.env.batch.tables.shown[0], self.n_agents
        places, alive = shown["x"] + 1j * shown["y"], shown["health"] > 0
        sees = (
            (np.abs(places[:count, None] - places) < shown["sight"][:count, None])
            & alive
            & alive[:count, None]
        )
        later = np.triu(sees[:, :count], 1)  # As in SMAC, the earlier of two agents decides for both.
        return np.hstack([later | later.T, sees[:, count:]])

    def get_obs_size(self) -> int:
        return self.env.view_size

    def get_state_size(self) -> int:
        return self.env.state_space.shape[0]

    def get_total_actions(self) -> int:
        return self.n_actions

    def get_obs_move_feats_size(self) -> int:
        return len(self.env.layout.observation_parts()["terrain"])

    def get_obs_enemy_feats_size(self) -> tuple[int, int]:
        return self.n_enemies, len(self.env.layout.observation_parts()["enemy"])

    def get_obs_ally_feats_size(self) -> tuple[int, int]:
        return self.n_agents - 1, len(self.env.layout.observation_parts()["ally"])

    def get_obs_own_feats_size(self) -> int:
        return len(self.env.layout.observation_parts()["own"]) - bool(self.env.layout.timestep)

    def get_env_info(self) -> dict[str, Any]:
        parts = self.env.layout.state_parts()
        return {
            "state_shape": self.get_state_size(),
            "obs_shape": self.get_obs_size(),
            "n_actions": self.n_actions,
            "n_agents": self.n_agents,
            "episode_limit": self.episode_limit,
            "agent_features": parts["ally"],
            "enemy_features": parts["enemy"],
        }

    def get_stats(self) -> dict[str, float]:
        return {
            "battles_won": self.battles_won,
            "battles_game": self.battles_game,
            "battles_draw": self.timeouts,
            "win_rate": self.battles_won / max(self.battles_game, 1),
            "timeouts": self.timeouts,
            "restarts": self.force_restarts,
        }

    def seed(self, seed: int | None = None) -> int | None:
        """Returns the seed. With one, the next `reset` starts the game of that seed."""
        if seed is not None:
            self._seed, self._next_seed = seed, (seed - (self.env.options.seed or 0)) % 2**32
        return self._seed

    def full_restart(self) -> None:
        """End the game, so that the next `reset` starts a new one."""
        self.env.close()
        self.force_restarts += 1

    def render(self, mode: str = "rgb_array") -> Array | None:
        if mode != "rgb_array":
            raise ValueError(f"the only mode is rgb_array, not {mode}")
        return self.env.render()

    def save_replay(self) -> Path:
        """Into `replay_dir`, on an engine that has replays."""
        return self.env.save_replay(self.replay_dir)

    def close(self) -> None:
        self.env.close()

    def _count_ending(self, results: BatchResults) -> bool:
        timed_out = results.truncated.item(0)
        ended: bool = results.terminated.item(0) or timed_out
        self.battles_game, self.timeouts = self.battles_game + ended, self.timeouts + timed_out
        self.battles_won += self.env.batch.infos["won"].item(0)
        return ended

    def _info(self) -> dict[str, Any]:
        infos = self.env.batch.infos
        info = {key: infos[key].item(0) for key in ("battle_won", "dead_allies", "dead_enemies")}
        return info | ({"episode_limit": True} if infos["episode_limit"][0] else {})


class StarCraftCapabilityEnvWrapper(StarCraft2Env):
    """In place of SMACv2's class of that name. It takes the options of `smacv2`."""

    env_type = SmacV2Env

    def get_capabilities(self) -> Array:
        """The agents' types, one-hot and end to end."""
        bits = self.env.batch.tables.shown["bit"][0, : self.n_agents]
        return np.ravel(np.eye(self.env.layout.type_bits, dtype=np.float32)[bits])

    def get_env_info(self) -> dict[str, Any]:
        return super().get_env_info() | {"cap_shape": self.env.layout.type_bits}
