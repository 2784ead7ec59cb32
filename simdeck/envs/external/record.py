"""What the registry knows of envs from other packages."""

from pydantic import ConfigDict

from simdeck.registry import Engine, EnvOptions, EnvRecord, ImportPath


class GymnasiumOptions(EnvOptions):
    """The options of `gymnasium`. Other keys go to `gymnasium.make`."""

    model_config = ConfigDict(extra="allow")

    id: str
    """The id that `gymnasium.make` takes, such as `CartPole-v1` or `ale_py:ALE/Pong-v5`."""


class PettingZooOptions(EnvOptions):
    """The options of `pettingzoo`. Other keys go to the factory."""

    model_config = ConfigDict(extra="allow")

    factory: ImportPath
    """Import path of a function that returns a parallel env, or an AEC env that can become one."""


RECORDS = {
    "gymnasium": EnvRecord(
        target="simdeck.envs.external.factories:make_gymnasium",
        options=GymnasiumOptions,
        summary="Any env that Gymnasium has an id for.",
        engines=(Engine(name="gymnasium"),),
    ),
    "pettingzoo": EnvRecord(
        target="simdeck.envs.external.factories:make_pettingzoo",
        options=PettingZooOptions,
        summary="Any PettingZoo env, from its factory.",
        engines=(Engine(name="pettingzoo"),),
    ),
}
