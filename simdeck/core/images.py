"""An image's layout, which its shape cannot tell: (4, 84, 84) may be four channels or four rows.

Images are (H, W, C) unless their Box is declared to be (C, H, W). The declaration reaches workers with
the space, and `core.step.agent_spaces` carries it across other libraries' wrappers, which make new Boxes.
"""

from typing import Any

from gymnasium import Space, spaces

from simdeck.core.spaces import leaf_spaces

_DECLARATION = "channels_first"


def declare_channels_first(box: spaces.Box) -> spaces.Box:
    """Declare that this Box holds images of shape (C, H, W), and return it.

    >>> is_channels_first(declare_channels_first(spaces.Box(0, 1, (4, 84, 84))))
    True
    """
    if len(box.shape) != 3:
        raise ValueError(f"an image with its channels first has three axes, and {box} does not")
    vars(box)[_DECLARATION] = True
    return box


def is_channels_first(space: Space[Any]) -> bool:
    """Whether the space was declared to hold images of shape (C, H, W)."""
    return _DECLARATION in vars(space)


def inherit_layout(inner: Space[Any], outer: Space[Any]) -> None:
    """Declare the layout of the images in `outer`, the space that another library's wrapper made of `inner`.

    A part is still channels-first if it kept its place and its channels or size, or moved and kept its shape.
    """
    before = dict(leaf_spaces(inner))
    shapes = {part.shape for part in before.values() if is_channels_first(part)}
    if not shapes:
        return
    for path, part in leaf_spaces(outer):
        if isinstance(part, spaces.Box) and len(part.shape) == 3:
            source: Any = before.get(path)
            has_moved = source is None
            if (has_moved and part.shape in shapes) or (
                not has_moved and _keeps_channels_first(source, part)
            ):
                declare_channels_first(part)


def _keeps_channels_first(source: spaces.Box, result: spaces.Box) -> bool:
    if not is_channels_first(source):
        return False
    moved_last = result.shape != source.shape and result.shape == (*source.shape[1:], source.shape[0])
    return not moved_last and (result.shape[0] == source.shape[0] or result.shape[1:] == source.shape[1:])
