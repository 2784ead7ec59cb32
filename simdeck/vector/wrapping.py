"""The wrappers of `vector.wrappers`: around a vector env, or as their like around each env of a run."""

from dataclasses import replace
from typing import Any, Self

from gymnasium.vector import VectorEnv, VectorWrapper

from simdeck.config import Config, load_config
from simdeck.config.vector import VectorWrapperSpec
from simdeck.errors import ConfigError
from simdeck.registry import import_object

# Gymnasium's normalisers do not clip.
_OURS: dict[str, tuple[str, dict[str, Any]]] = {
    "NormalizeObservation": ("normalize_observation", {"clip": 1e30}),
    "NormalizeReward": ("normalize_reward", {"clip": 1e30}),
    "RecordEpisodeStatistics": ("episode_stats", {}),
    "ClipAction": ("clip_action", {}),
}
_SAME_FOR_ONE_ENV = (
    *("FilterObservation", "FlattenObservation", "GrayscaleObservation", "ResizeObservation"),
    *("ReshapeObservation", "RescaleObservation", "DtypeObservation", "RescaleAction", "ClipReward"),
)
_PAST_THE_WRAPPERS = ("send", "receive")


class WrappedVectorEnv(VectorWrapper):
    """A vector env inside the wrappers of `vector.wrappers`, with the methods of the env itself."""

    def __getattr__(self, name: str) -> Any:
        if name in _PAST_THE_WRAPPERS:
            raise AttributeError(f"{name} would bypass vector.wrappers; put those under wrappers instead")
        layer = vars(self).get("env")
        while isinstance(layer, VectorWrapper) and not hasattr(layer, name):
            layer = layer.env
        return getattr(layer, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def with_vector_wrappers(envs: VectorEnv[Any, Any, Any], config: Config) -> Any:
    """The vector env inside the config's `vector.wrappers`, the first of which is innermost."""
    for spec in config.vector.wrappers:
        try:
            envs = _load(spec)(envs, **spec.options)
        except (AssertionError, TypeError, ValueError) as error:  # How Gymnasium's wrappers refuse an env.
            if isinstance(error, ConfigError):
                raise
            raise ConfigError(f"vector.wrappers: {spec.type} refused the envs: {error!r}") from error
    return WrappedVectorEnv(envs) if config.vector.wrappers else envs


def as_env_wrappers(config: Config) -> Config:
    """The config with a wrapper under `wrappers` for each of `vector.wrappers`.

    Runs and trainings reset single envs at once, which a vector wrapper cannot follow, and a checkpoint must
    hold a normaliser's statistics.
    """
    if not config.vector.wrappers:
        return config
    if any(each.partition("=")[0].strip() == "wrappers" for own in config.vector.overrides for each in own):
        raise ConfigError("vector.wrappers: vector.overrides replaces the wrappers; list these there too")
    added = [_for_one_env(spec) for spec in config.vector.wrappers]
    bare = replace(config, vector=config.vector.model_copy(update={"wrappers": ()}))
    return load_config(bare, {"wrappers": [*config["wrappers"], *added]})


def _for_one_env(spec: VectorWrapperSpec) -> dict[str, Any]:
    wrapper = _load(spec)
    name = wrapper.__name__ if wrapper.__module__.startswith("gymnasium.") else ""
    if name in _OURS:
        return {_OURS[name][0]: _OURS[name][1] | spec.options}
    if name in _SAME_FOR_ONE_ENV:
        return {f"gymnasium.wrappers:{name}": spec.options}
    raise ConfigError(
        f"vector.wrappers: {spec.type} serves only make_vec; for a run or a training, "
        "put a simdeck.wrappers.BatchWrapper under wrappers"
    )


def _load(spec: VectorWrapperSpec) -> Any:
    wrapper = import_object(spec.type)
    if not (isinstance(wrapper, type) and issubclass(wrapper, VectorWrapper)):
        raise ConfigError(
            f"vector.wrappers: {spec.type} is not a gymnasium.vector.VectorWrapper; "
            "a wrapper of one env goes under wrappers"
        )
    return wrapper
