"""One stack of wrappers for Gymnasium envs and PettingZoo parallel envs alike."""

from simdeck.core.rows import BatchStep
from simdeck.core.step import Outcome
from simdeck.wrappers.actions import ClipAction, RescaleAction, StickyActions
from simdeck.wrappers.base import PerAgent, Transform, Wrapper
from simdeck.wrappers.episodes import EpisodicLife, NoopReset, TimeLimit
from simdeck.wrappers.frame_skip import FrameSkip
from simdeck.wrappers.images import ChannelsFirst, Crop, Grayscale, Resize
from simdeck.wrappers.infos import NumericInfo
from simdeck.wrappers.normalize import NormalizeObservation, NormalizeReward
from simdeck.wrappers.observations import Flatten, FrameStack, Scale, SelectKeys
from simdeck.wrappers.recording import RecordVideo
from simdeck.wrappers.rewards import ClipReward, RewardWrapper, ScaleReward
from simdeck.wrappers.rows import BatchWrapper
from simdeck.wrappers.statistics import EpisodeStats

__all__ = [
    "BatchStep",
    "BatchWrapper",
    "ChannelsFirst",
    "ClipAction",
    "ClipReward",
    "Crop",
    "EpisodeStats",
    "EpisodicLife",
    "Flatten",
    "FrameSkip",
    "FrameStack",
    "Grayscale",
    "NoopReset",
    "NormalizeObservation",
    "NormalizeReward",
    "NumericInfo",
    "Outcome",
    "PerAgent",
    "RecordVideo",
    "RescaleAction",
    "Resize",
    "RewardWrapper",
    "Scale",
    "ScaleReward",
    "SelectKeys",
    "StickyActions",
    "TimeLimit",
    "Transform",
    "Wrapper",
]
