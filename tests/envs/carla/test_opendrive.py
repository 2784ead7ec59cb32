"""OpenDRIVE as other makers write it, read by CARLA's own reader after our repairs."""

import math
from xml.etree.ElementTree import fromstring

import carla
import numpy as np
import pytest

from simdeck import ConfigError
from simdeck.envs.carla import CarlaMultiEnv
from simdeck.envs.carla.driving.road_graph import RoadGraph
from simdeck.envs.carla.opendrive.repair import prepare
from tests.envs.carla.helpers import repeat, scene, session_of, simulation_of, standin_only

WIDTH = '<width sOffset="0" a="3.5" b="0" c="0" d="0"/>'


def road(name, x=0, shape="<line/>", link="", lane=WIDTH, more="", junction=-1, kind="driving"):
    """60 m along x, with one lane."""
    return f"""<road length="60" id="{name}" junction="{junction}"><link>{link}</link>
      <planView><geometry s="0" x="{x}" y="0" hdg="0" length="60">{shape}</geometry></planView>{more}
      <lanes><laneSection s="0"><center><lane id="0" type="none"/></center>
      <right><lane id="-1" type="{kind}">{lane}</lane></right></laneSection></lanes></road>"""


def town(*parts):
    header = "<header><geoReference>+lat_0=0 +lon_0=0</geoReference></header>"
    return f"<OpenDRIVE>{header}{''.join(parts)}</OpenDRIVE>"


def graph(*parts):
    return RoadGraph(carla.Map("Mine", prepare(fromstring(town(*parts)))))


def to(kind, name, end="successor"):
    return f'<{end} elementType="{kind}" elementId="{name}" contactPoint="start"/>'


def junction(name, *targets, key="connectingRoad"):
    lanes = '<laneLink from="-1" to="-1"/>'
    connections = (
        f'<connection id="{n}" incomingRoad="1" {key}="{target}" contactPoint="start">{lanes}</connection>'
        for n, target in enumerate(targets)
    )
    return f'<junction id="{name}">{"".join(connections)}</junction>'


ONWARD = WIDTH + '<link><successor id="-1"/></link>'
FROM_9 = to("junction", 9, "predecessor")


@pytest.mark.parametrize(
    "parts",
    [
        [road(1, link=to("road", 31000000007), lane=ONWARD), road(31000000007, 60)],
        [road("main", link=to("road", "side"), lane=ONWARD), road("side", 60, kind="onRamp")],
        [road(1, link=to("junction", 1)), road(2, 60, junction=1), junction(1, 2, 77)],
        [road(1, link=to("junction", 9)), road(2, 60, link=FROM_9), junction(9, 2, key="linkedRoad")],
    ],
    ids=["long id", "named roads and a ramp", "shared id and only laneLink", "direct junction"],
)
def test_linked_roads_make_one_route(parts):
    assert graph(*parts).plan((5, 1.75, 0), (115, 1.75, 0)).length_m == pytest.approx(110, abs=1)


@pytest.mark.parametrize(
    "options",
    [
        {"shape": '<arc curvature="0"/>'},
        {"shape": '<arc curvature="1e-12"/>'},
        {"shape": '<spiral curvStart="0" curvEnd="0"/>'},
        {"shape": "<userData/><line/>"},
        {"shape": '<paramPoly3 aU="0" bU="60" cU="0" dU="0" aV="0" bV="0" cV="0" dV="0"/>'},
        {"lane": WIDTH.replace("width", "border")},
        {"lane": WIDTH.replace("width", "border").replace("3.5", "-3.5")},
        {"lane": WIDTH.replace('sOffset="0"', 'sOffset="5"')},
        {"more": '<elevationProfile><elevation s="9" a="0" b="0" c="0" d="0"/></elevationProfile>'},
        {"more": '<signals><signalReference id="7" s="70" t="0" orientation="+"/></signals>'},
        {"link": to("road", 404), "lane": ONWARD},
        {"link": to("road", 1), "lane": ONWARD.replace("-1", "-5")},
    ],
    ids=str,
)
def test_a_straight_road_is_straight_however_it_is_written(options):
    points = graph(road(1, **options)).positions.conjugate()
    assert points.imag.tolist() == pytest.approx([1.75] * 60, abs=0.01)
    assert points.real.tolist() == pytest.approx(list(range(60)), abs=0.01)


def test_a_spiral_of_constant_curvature_is_a_circle():
    points = graph(road(1, shape='<spiral curvStart="0.02" curvEnd="0.02"/>')).positions.conjugate()
    assert abs(points + 50j).tolist() == pytest.approx([51.75] * 60, abs=0.01)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([road(1), road(1)], "road 1 is defined twice"),
        ([road(1), road(7, x=math.nan)], "road 7 has geometry x='nan'"),
        ([road(7, lane=WIDTH.replace("3.5", "3,5"))], "road 7 has width a='3,5'"),
        ([road(7, x=5e6)], "road 7 lies over 100 km"),
        ([road(7, shape="<nurbs/>")], "road 7 has a geometry that is none of"),
        ([road(7).replace('id="-1"', 'id="-2"')], "road 7 has right lanes that are not numbered"),
        (
            [road(7).replace('<laneSection s="0"', '<laneSection s="0" singleSide="true"')],
            "road 7 .* single side",
        ),
        ([road(7).replace('<road length="60"', '<road length="1e9"')], "road 7 is longer than"),
        (
            [road(1, link=to("junction", 9)), road(2), road(3), junction(9, 2, 3, key="linkedRoad")],
            "road 1 forks in the direct junction 9",
        ),
    ],
)
def test_what_carla_cannot_read_is_refused_with_the_road_named(parts, message):
    with pytest.raises(ValueError, match=message):
        prepare(fromstring(town(*parts)))


@standin_only
@pytest.mark.slow
def test_a_bad_town_is_a_config_error_and_a_car_starts_on_a_steep_one(tmp_path, closed_later):
    steep = '<elevationProfile><elevation s="0" a="0" b="0.6" c="0" d="0"/></elevationProfile>'
    (tmp_path / "Steep.xodr").write_text(town(road(1, more=steep)))
    (tmp_path / "Bad.xodr").write_text(town(road(7, shape="")))
    trip = scene(car={"start": [20, 1.75, 12], "end": [50, 1.75, 30]})
    scenarios = [trip | {"map": "Bad"}, trip | {"map": "Steep"}]
    env = closed_later(CarlaMultiEnv(engine="standin", maps_dir=tmp_path, scenarios=scenarios, camera="none"))
    with pytest.raises(ConfigError, match="Bad cannot be read as OpenDRIVE: road 7"):
        env.reset(options={"scenario": 0})
    assert env.reset(options={"scenario": 1})[1]["car"]["z"] == pytest.approx(12, abs=0.05)


@pytest.mark.parametrize("engine", ["native", "standin"])
def test_a_background_car_at_a_dead_end_is_taken_out(tmp_path, closed_later, engine):
    (tmp_path / "Mine.xodr").write_text(town(road(1)))
    parked = {"map": "Mine", "max_steps": 900, "actors": {"car": {"start": [1, 8, 0], "end": [50, 1.75, 0]}}}
    options = {"camera": "none", "fixed_delta_seconds": 0.1, "num_vehicles": 2, "maps_dir": tmp_path}
    env = closed_later(CarlaMultiEnv(options, engine=engine, scenarios=parked))
    env.reset(seed=0)
    repeat(env, {}, 500)
    assert np.count_nonzero(simulation_of(env).episodes.worlds.users["kind"]) == 1
    assert engine == "native" or len(session_of(env).world.get_actors().filter("vehicle.*")) == 1
