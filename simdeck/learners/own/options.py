"""The hyperparameters of our algorithms. They have Stable-Baselines3's names where they mean the same."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from simdeck.learners.zoo import ZOO_KEYS, zoo_equivalent
from simdeck.registry import Options

Width = Annotated[int, Field(ge=1, le=8192)]
Widths = Annotated[tuple[Width, ...], Field(max_length=16)]
Share = Annotated[float, Field(ge=0, le=1)]

_USE_SB3 = "only Stable-Baselines3 has it; set train.library: sb3"
_OF_SB3 = (
    *("policy", "clip_range_vf", "use_sde", "sde_sample_freq", "stats_window_size"),
    *("rollout_buffer_class", "rollout_buffer_kwargs"),
)
_OF_SB3_POLICIES = (
    *("features_extractor_class", "features_extractor_kwargs", "share_features_extractor"),
    *("optimizer_class", "optimizer_kwargs", "ortho_init", "normalize_images"),
    *("full_std", "use_expln", "squash_output"),
)


class Schedule(Options):
    """A number that changes evenly over the training."""

    start: NonNegativeFloat
    """At step 0."""
    end: NonNegativeFloat
    """At `train.steps`."""


def value_at(setting: float | Schedule, progress: float) -> float:
    """A number or a schedule, once that share of the training is done."""
    if isinstance(setting, Schedule):
        return setting.start + (setting.end - setting.start) * progress
    return setting


class Layers(Options):
    """Hidden layers that differ between the actor and the critic."""

    pi: Widths = ()
    """The actor's widths."""
    vf: Widths = ()
    """The critic's widths."""


class NetworkOptions(Options):
    """The network: convolutions for each image, an LSTM if it is recurrent, then an actor and a critic."""

    refused = dict.fromkeys(_OF_SB3_POLICIES, _USE_SB3)

    net_arch: Widths | Layers | None = None
    """The hidden layers of the actor and of the critic. By default two of 64, and none after images alone."""
    activation_fn: Literal["torch.nn.Tanh", "torch.nn.ReLU", "torch.nn.ELU", "torch.nn.SiLU"] = (
        "torch.nn.Tanh"
    )
    """What follows each of those layers."""
    log_std_init: float = Field(0.0, ge=-10, le=3)
    """The logarithm of the first spread of continuous actions, in halves of their range."""
    lstm_hidden_size: Width = 128
    """The size of a recurrent network's memory."""
    image_stride: int = Field(1, ge=1, le=64)
    """The network sees every n-th row and column of an image."""
    conv_layers: Annotated[tuple[tuple[Width, Width, Width], ...], Field(max_length=16)] = (
        (32, 8, 4),
        (64, 4, 2),
        (64, 3, 1),
    )
    """The channels, kernel size and stride of each convolution."""
    features_dim: Width = 512
    """How many numbers an image becomes after those."""


class LearnerOptions(Options):
    """What the `train.hyperparameters` of all simdeck's algorithms have."""

    gamma: Share = 0.99
    """The discount."""
    recurrent: bool = False
    """Give the network a memory of its episode. A minibatch then holds whole runs of `n_steps`."""
    policy_kwargs: NetworkOptions = NetworkOptions()
    """The network."""

    @model_validator(mode="after")
    def _memory_needs_recurrence(self) -> Self:
        if self.policy_kwargs.changed("lstm_hidden_size") and not self.recurrent:
            raise ValueError("policy_kwargs.lstm_hidden_size would have no effect without recurrent: true")
        return self


class PPOOptions(LearnerOptions):
    """The `train.hyperparameters` of simdeck's `ppo` and `mappo`."""

    refused = dict.fromkeys(_OF_SB3, _USE_SB3) | {key: zoo_equivalent(key, None) or "" for key in ZOO_KEYS}

    learning_rate: PositiveFloat | Schedule = 1e-3
    """Adam's step size."""
    n_steps: PositiveInt = 128
    """The steps that each agent takes between two updates."""
    batch_size: PositiveInt = 256
    """The steps in a minibatch. If `vector.num_envs` is unset, there are envs for eight minibatches."""
    n_epochs: PositiveInt = 10
    """How often an update goes over its steps."""
    gae_lambda: Share = 0.95
    """How far an advantage trusts the rewards that followed, and not the critic."""
    clip_range: PositiveFloat | Schedule = 0.2
    """How far from 1 the ratio of an action's new and old probability still counts."""
    normalize_advantage: bool = True
    """Give an update's advantages mean 0 and spread 1."""
    normalize_value: bool = True
    """The critic learns returns in units of their running spread, so a reward's scale is no matter."""
    ent_coef: NonNegativeFloat | Schedule = 0.0
    """The weight of the policy's entropy."""
    vf_coef: NonNegativeFloat = 0.5
    """The weight of the critic's loss."""
    max_grad_norm: PositiveFloat = 0.5
    """A longer gradient is scaled down to this."""
    target_kl: PositiveFloat | None = None
    """An update stops once the policy has moved 1.5 times this far."""
    cost_learning_rate: PositiveFloat = 0.02
    """Under `train.cost_limit`, what an update adds to the cost's weight while costs are twice the limit."""

    @model_validator(mode="before")
    @classmethod
    def _no_zoo_notation(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for name, value in values.items():
            if name in cls.model_fields and (advice := zoo_equivalent(name, value)):
                raise ValueError(f"{name}: {advice}")
        return values


class QMIXOptions(LearnerOptions):
    """The `train.hyperparameters` of simdeck's `qmix`."""

    mixer: Literal["qmix", "vdn"] = "qmix"
    """The team's value is a monotonic function of the agents' values, or with `vdn` their sum."""
    mixing_embed_dim: Width = 32
    """The width of that function's hidden layer."""
    hypernet_embed: Width = 64
    """The width of the network that makes its weights from the state."""
    learning_rate: PositiveFloat | Schedule = Schedule(start=2e-3, end=0)
    """Adam's step size."""
    n_steps: PositiveInt = 16
    """The steps that each env takes between two updates. Such a run is what is stored and replayed."""
    batch_size: PositiveInt = 512
    """The envs' steps in a minibatch. If `vector.num_envs` is unset, there are envs for twice as many."""
    gradient_steps: PositiveInt = 8
    """The minibatches in an update."""
    buffer_size: PositiveInt = 50_000
    """How many of the envs' steps are kept. A resumed run starts with none."""
    td_lambda: Share = 0.6
    """How far a target trusts the rewards that followed, and not the target network."""
    target_update_interval: PositiveInt = 50
    """The minibatches after which the target network is renewed."""
    exploration_fraction: Share = 0.1
    """The share of the training over which the chance of a random action falls from 1."""
    exploration_final_eps: Share = 0.02
    """The chance that it falls to."""
    max_grad_norm: PositiveFloat = 10.0
    """A longer gradient is scaled down to this."""

    def idle_options(self) -> dict[str, str]:
        return (
            dict.fromkeys(("mixing_embed_dim", "hypernet_embed"), "with mixer vdn")
            if self.mixer == "vdn"
            else {}
        )
