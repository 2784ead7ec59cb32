"""What the game is asked to show: the interface that DI-star's models were trained on."""

from s2clientprotocol import common_pb2
from s2clientprotocol import sc2api_pb2 as sc_pb

Size = tuple[int, int]
"""Width and height."""
SMALLEST: Size = (1, 1)
_CAMERA_WIDTH = 24


def interface(minimap: Size) -> sc_pb.InterfaceOptions:
    """Raw units and a minimap, both cropped to the playable area. Nothing reads the screen layers."""
    layers = sc_pb.SpatialCameraSetup(
        width=_CAMERA_WIDTH,
        resolution=common_pb2.Size2DI(x=1, y=1),
        minimap_resolution=common_pb2.Size2DI(x=minimap[0], y=minimap[1]),
        crop_to_playable_area=True,
    )
    return sc_pb.InterfaceOptions(raw=True, score=True, raw_crop_to_playable_area=True, feature_layer=layers)


def map_size(game_info: sc_pb.ResponseGameInfo) -> Size:
    return game_info.start_raw.map_size.x, game_info.start_raw.map_size.y
