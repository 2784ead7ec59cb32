"""What `simdeck check` can say of a training without building an env."""

from simdeck.config import Config
from simdeck.errors import UnavailableError
from simdeck.experiments.trained.plan import check_without_envs, starting_checkpoint


def check_training(config: Config) -> list[str]:
    """Check a config's `train` section as far as that needs no simulator.

    Returns:
        A line for each thing that was not checked. There are none if the config has no `train` section.

    Raises:
        ConfigError: What training would raise, such as for a misspelt hyperparameter.
    """
    if config.train is None:
        return []
    unchecked = ["whether the algorithm and its network suit the env's spaces: training checks that first"]
    try:
        check_without_envs(config)
    except UnavailableError as error:
        unchecked.insert(0, f"train.hyperparameters: {error}")
    starting_checkpoint(config)
    return unchecked
