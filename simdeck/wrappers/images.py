"""Wrappers for images, which are (H, W, C) or (H, W)."""

import math
from functools import partial
from typing import Any, Literal

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from simdeck.core.checks import require_finite
from simdeck.core.images import declare_channels_first, is_channels_first
from simdeck.wrappers.base import Misfit
from simdeck.wrappers.parts import (
    Change,
    ObservationWrapper,
    PartKey,
    PartOptions,
    box_like,
    need_box,
    need_room,
)

Image = NDArray[Any]
Interpolation = Literal["area", "linear", "nearest"]

_LUMA = np.array([0.299, 0.587, 0.114])
_MAX_SIDE = 16_384
_OPENCV_DTYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)
_OPENCV_AREA_CHANNELS = 4  # Its area filter takes no more.


def _need_image(space: Space[Any]) -> spaces.Box:
    box = need_box(space)
    if len(box.shape) not in (2, 3):
        raise Misfit(space, "needs an image of shape (H, W, C)")
    if is_channels_first(box):
        raise Misfit(space, "needs an image of shape (H, W, C), so it goes before channels_first")
    return box


def _as_dtype(images: Image, dtype: np.dtype[Any], low: Any, high: Any) -> Image:
    """Convert back from floating-point arithmetic, whose rounding can pass a bound."""
    require_finite(images, "the observation")
    return np.clip(images if dtype.kind == "f" else np.rint(images), low, high).astype(dtype, copy=False)


class Grayscale(ObservationWrapper[PartOptions]):
    """RGB (H, W, 3) to grey (H, W, 1), with the weights 0.299, 0.587 and 0.114.

    >>> from simdeck import make
    >>> Grayscale(make("nes_demo", ["wrappers=[]"])).observation_space.shape
    (224, 256, 1)
    """

    def __init__(self, env: Any, *, key: PartKey = None) -> None:
        super().__init__(env, key=key)

    def change(self, space: Space[Any]) -> Change:
        box = _need_image(space)
        if box.shape[2:] != (3,):
            raise Misfit(space, "needs an RGB image of shape (H, W, 3)")
        low, high = box.low.min(), box.high.max()
        shape = (*box.shape[:2], 1)
        grey = box_like(box, np.full(shape, low), np.full(shape, high))
        return Change(grey, _grey_bytes if box.dtype == np.uint8 else partial(_grey, low=low, high=high))


def _grey_bytes(images: Image) -> Image:
    import cv2

    one_above_another = images.reshape(-1, *images.shape[2:])
    return cv2.cvtColor(one_above_another, cv2.COLOR_RGB2GRAY).reshape(*images.shape[:3], 1)


def _grey(images: Image, low: Any, high: Any) -> Image:
    return _as_dtype(images @ _LUMA, images.dtype, low, high)[..., None]


class ResizeOptions(PartOptions):
    """The size that `resize` gives an image, and how it interpolates."""

    refused = dict.fromkeys(("shape", "size"), "give width and height")

    width: int = Field(gt=0, le=_MAX_SIDE)
    """In pixels."""
    height: int = Field(gt=0, le=_MAX_SIDE)
    """In pixels."""
    interpolation: Interpolation = "area"
    """`area` loses no small object; `nearest` keeps labels as they are."""


class Resize(ObservationWrapper[ResizeOptions]):
    """An image with any number of channels to (height, width, C).

    >>> from simdeck import make
    >>> Resize(make("nes_demo"), width=32, height=30).observation_space.shape
    (30, 32, 1)
    """

    options_type = ResizeOptions

    def __init__(
        self, env: Any, width: int, height: int, interpolation: Interpolation = "area", *, key: PartKey = None
    ) -> None:
        super().__init__(env, width=width, height=height, interpolation=interpolation, key=key)

    def change(self, space: Space[Any]) -> Change:
        box = _need_image(space)
        shape = (self.options.height, self.options.width, *box.shape[2:])
        need_room(space, math.prod(shape))
        low, high = box.low.min(axis=(0, 1)), box.high.max(axis=(0, 1))
        resized = box_like(box, np.broadcast_to(low, shape), np.broadcast_to(high, shape))
        if np.ptp(low) == 0 and np.ptp(high) == 0:
            low, high = low.min(), high.max()  # numpy clips to scalars several times faster.
        return Change(resized, _Resizer(shape, self.options.interpolation, low, high))


class _Resizer:
    """Resizes images to one shape, with OpenCV."""

    def __init__(self, shape: tuple[int, ...], interpolation: str, low: Any, high: Any) -> None:
        import cv2

        self._shape = shape
        self._bounds = low, high
        filters = {"area": cv2.INTER_AREA, "linear": cv2.INTER_LINEAR, "nearest": cv2.INTER_NEAREST}
        self._filter = filters[interpolation]

    def __call__(self, images: Image) -> Image:
        dtype = images.dtype
        if dtype not in _OPENCV_DTYPES:
            images = images.astype(np.float64)
        resized = np.empty((len(images), *self._shape), images.dtype)
        for row, image in enumerate(images):
            resized[row] = self._any_channels(image)
        return _as_dtype(resized, dtype, *self._bounds) if resized.dtype.kind == "f" else resized

    def _any_channels(self, image: Image) -> Image:
        import cv2

        height, width = self._shape[:2]
        if image.ndim == 2 or image.shape[2] <= _OPENCV_AREA_CHANNELS:
            return cv2.resize(image, (width, height), interpolation=self._filter).reshape(self._shape)
        step = _OPENCV_AREA_CHANNELS
        groups = (image[..., first : first + step] for first in range(0, image.shape[2], step))
        return np.dstack([cv2.resize(group, (width, height), interpolation=self._filter) for group in groups])


class CropOptions(PartOptions):
    """How much `crop` drops at each edge."""

    top: NonNegativeInt = 0
    """Rows to drop at the top."""
    bottom: NonNegativeInt = 0
    """Rows to drop at the bottom."""
    left: NonNegativeInt = 0
    """Columns to drop on the left."""
    right: NonNegativeInt = 0
    """Columns to drop on the right."""


class Crop(ObservationWrapper[CropOptions]):
    """Drop rows and columns at an image's edges.

    >>> from simdeck import make
    >>> Crop(make("nes_demo"), top=10, right=4).observation_space.shape
    (50, 60, 1)
    """

    options_type = CropOptions

    def __init__(
        self, env: Any, top: int = 0, bottom: int = 0, left: int = 0, right: int = 0, *, key: PartKey = None
    ) -> None:
        super().__init__(env, top=top, bottom=bottom, left=left, right=right, key=key)

    def change(self, space: Space[Any]) -> Change:
        box, edges = _need_image(space), self.options
        bottom, right = box.shape[0] - edges.bottom, box.shape[1] - edges.right
        if bottom <= edges.top or right <= edges.left:
            raise Misfit(space, "would leave no pixel")
        window = np.s_[edges.top : bottom, edges.left : right]
        return Change(
            box_like(box, box.low[window], box.high[window]),
            partial(_cut, window=window, copies=self.is_single_env),
        )


def _cut(images: Image, window: tuple[slice, slice], copies: bool) -> Image:
    return images[:, *window].copy() if copies else images[:, *window]


class ChannelsFirst(ObservationWrapper[PartOptions]):
    """(H, W, C) to (C, H, W), as torch's convolutions take it.

    >>> from simdeck import make
    >>> ChannelsFirst(make("nes_demo")).observation_space.shape
    (1, 60, 64)
    """

    def __init__(self, env: Any, *, key: PartKey = None) -> None:
        super().__init__(env, key=key)

    def change(self, space: Space[Any]) -> Change:
        box = _need_image(space)
        moved = box_like(box, *_channels_first(np.array([box.low, box.high])))
        return Change(declare_channels_first(moved), partial(_channels_first, copies=self.is_single_env))


def _channels_first(images: Image, copies: bool = True) -> Image:
    moved = images[:, None] if images.ndim == 3 else images.transpose(0, 3, 1, 2)
    return moved.copy() if copies else moved
