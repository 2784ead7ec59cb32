"""A procedural map as the layers of a picture."""

from simdeck.driving.drawing.picture import ASPHALT, ROUTE, WHITE, YELLOW, Layer
from simdeck.driving.roads.lanes import Line
from simdeck.driving.roads.markings import lane_markings, road_quads
from simdeck.envs.metadrive.maps.network import Network


def map_layers(network: Network, shows_route: bool = True) -> list[Layer]:
    """The roads, the ego's route in a lighter grey, and the lines."""
    segments, kinds = lane_markings(network.lanes)
    route = [(road_quads(network.lanes, network.roads[network.route]), ROUTE)] if shows_route else []
    lines = (segments[kinds != Line.YELLOW], WHITE), (segments[kinds == Line.YELLOW], YELLOW)
    return [(road_quads(network.lanes, network.roads), ASPHALT), *route, *lines]
