"""The interface of gym before 0.26: `seed`, a `reset` that returns one value and a `step` of four."""

from importlib.util import find_spec
from typing import Any, Self

from gymnasium import Space, spaces

from simdeck.api import make
from simdeck.config import Overrides, Source
from simdeck.core.step import SOLE_AGENT, Info, Outcome, agent_spaces, column, is_multi_agent, step_outcomes

ALL_AGENTS = "__all__"
TIME_LIMIT = "TimeLimit.truncated"


def make_old_gym(config: Source, overrides: Overrides = None) -> "OldGymEnv":
    """A config's env with the old interface. A multi-agent one takes and returns dicts, as macad-gym did.

    >>> env = make_old_gym("nes_demo")
    >>> observation = env.reset()
    >>> observation, reward, done, info = env.step(0)
    >>> env.close()
    """
    env = make(config, overrides)
    try:
        return OldGymEnv(env)
    except BaseException:
        env.close()
        raise


class OldGymEnv:
    """An env with the interface of gym before 0.26.

    Its spaces are the `gym` package's where that is installed, and Gymnasium's where it is not.

    >>> import gymnasium
    >>> OldGymEnv(gymnasium.make("CartPole-v1")).reset().shape
    (4,)
    """

    reward_range = (-float("inf"), float("inf"))
    spec = None

    def __init__(self, env: Any) -> None:
        self.env = env
        self._multi_agent = is_multi_agent(env)
        self._seed: int | None = None
        self.observation_space, self.action_space = (
            _old_space(spaces.Dict(list(each.items())) if self._multi_agent else each[SOLE_AGENT])  # type: ignore[arg-type]
            for each in agent_spaces(env)
        )
        modes, fps = env.metadata.get("render_modes", []), env.metadata.get("render_fps")
        self.metadata = {**env.metadata, "render.modes": modes, "video.frames_per_second": fps}

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Takes effect at the next reset."""
        self._seed = None if seed is None else int(seed)
        return [self._seed]

    def reset(
        self, *, seed: int | None = None, return_info: bool = False, options: dict[str, Any] | None = None
    ) -> Any:
        observation, info = self.env.reset(seed=self._seed if seed is None else seed, options=options)
        self._seed = None
        return (observation, info) if return_info else observation

    def step(self, action: Any) -> tuple[Any, Any, Any, Any]:
        if not self._multi_agent:
            outcome = Outcome(*self.env.step(action))
            return outcome.observation, outcome.reward, bool(outcome.done), old_info(outcome)
        # macad-gym's loops go on sending actions for the actors that have finished.
        finished = set(self.env.possible_agents).difference(self.env.agents)
        actions = {agent: each for agent, each in action.items() if agent not in finished}
        outcomes = step_outcomes(self.env.step(actions), multi_agent=True)
        dones = {agent: bool(each.done) for agent, each in outcomes.items()} | {
            ALL_AGENTS: not self.env.agents
        }
        infos = {agent: old_info(each) for agent, each in outcomes.items()}
        return column(outcomes, "observation"), column(outcomes, "reward"), dones, infos

    def render(self, mode: str = "rgb_array") -> Any:
        if mode != self.env.render_mode:
            raise ValueError(
                f"the env was made with render_mode {self.env.render_mode}, so it cannot render as {mode}; "
                "with the override env.render_mode=rgb_array, render('rgb_array') returns a picture"
            )
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    @property
    def unwrapped(self) -> Self:
        """What lies underneath has the new interface."""
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name) if self._multi_agent else self.env.get_wrapper_attr(name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def old_info(outcome: Outcome) -> Info:
    """The info with `TimeLimit.truncated`, by which old gym told a time limit from an ending."""
    if not outcome.truncated:
        return outcome.info
    return {**outcome.info, TIME_LIMIT: not outcome.terminated}


def _old_space(space: Space[Any]) -> Any:
    if find_spec("gym") is None:
        return space
    from simdeck.integrations.gym_spaces import to_gym

    return to_gym(space)
