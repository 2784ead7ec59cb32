"""The wrappers that ship with simdeck: the shared ones, and those that a backend declares."""

from simdeck import wrappers
from simdeck.config.train import OpponentsOptions
from simdeck.registry import Record
from simdeck.registry.backends import declared_by_backends

_FOR_AUTHORS = ("BatchStep", "BatchWrapper", "Outcome", "PerAgent", "RewardWrapper", "Transform", "Wrapper")


def records() -> dict[str, Record]:
    classes = [getattr(wrappers, name) for name in wrappers.__all__ if name not in _FOR_AUTHORS]
    shared = {
        each.registry_name(): Record(
            target=each,
            options=each.options_type,
            summary=each.__doc__.partition("\n")[0],
            statistics=getattr(each, "statistics_of", None),
        )
        for each in classes
    }
    shared["opponents"] = Record(
        target="simdeck.experiments.training.opponents:Opponents",
        options=OpponentsOptions,
        takes_env_record=True,
        summary="Play some agents by fixed policies. With one agent left, the result is a Gymnasium env.",
    )
    return shared | declared_by_backends("WRAPPERS")
