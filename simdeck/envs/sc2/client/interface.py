"""What the game is asked to show."""

import warnings

from s2clientprotocol import common_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

Size = tuple[int, int]
"""Width and height."""
SMALLEST: Size = (1, 1)
RAW_ONLY = sc_pb.InterfaceOptions(raw=True, score=False)
_CAMERA_WIDTH = 24


def interface(minimap: Size) -> sc_pb.InterfaceOptions:
    """DI-star's interface: raw units and a minimap, both cropped to the playable area."""
    layers = sc_pb.SpatialCameraSetup(
        width=_CAMERA_WIDTH,
        resolution=common_pb2.Size2DI(x=1, y=1),
        minimap_resolution=common_pb2.Size2DI(x=minimap[0], y=minimap[1]),
        crop_to_playable_area=True,
    )
    return sc_pb.InterfaceOptions(raw=True, score=True, raw_crop_to_playable_area=True, feature_layer=layers)


def warn_if_not_cropped(game_info: sc_pb.ResponseGameInfo) -> None:
    """An old build ignores the options that it does not know, and leaves them out of `game_info`."""
    if not game_info.options.raw_crop_to_playable_area:
        warnings.warn(
            "StarCraft II does not confirm that it crops the map to the playable area, which builds "
            "before 4.9 cannot do; locations then differ from those of DI-star's models and z files",
            stacklevel=2,
        )


def map_size(game_info: sc_pb.ResponseGameInfo) -> Size:
    return game_info.start_raw.map_size.x, game_info.start_raw.map_size.y
