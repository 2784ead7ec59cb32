"""The optional libraries, so that a missing one is an error that gives the command."""

from simdeck.registry.records import Requirements


class _OwnEnvironment(Requirements):
    """DI-engine's requirements. Installing it beside the rest would take numpy back to 1.26."""

    def problem(self) -> str | None:
        if super().problem() is None:
            return None
        return (
            "needs DI-engine, which needs an environment of its own; "
            "in a clone of simdeck, run `.ci/environment ding` and then use .venvs/ding/bin/simdeck"
        )


TORCH = Requirements(modules=("torch",), extra="train")
ONNX = Requirements(modules=("onnx", "onnxscript"), extra="onnx")
SB3 = Requirements(modules=("stable_baselines3", "tensorboard"), extra="train")
DING = _OwnEnvironment(modules=("ding",))
RAY = Requirements(modules=("ray",), extra="ray")
RLLIB = Requirements(modules=("ray", "tree"), packages=("ray[rllib]",))
