import gzip
import math
import shutil
from xml.etree.ElementTree import canonicalize

import carla
import pytest

from tests.standins.carla.driving import CAR, LANE_Y, at, in_gear, metres

TAGS = "semantic_segmentation"


def road(number, x, y, heading, height=0.0, slope=0.0):
    """100 m of one lane, 4 m wide."""
    return f"""<road name="Straße" length="100" id="{number}" junction="-1">
      <planView><geometry s="0" x="{x}" y="{y}" hdg="{heading}" length="100"><line/></geometry></planView>
      <elevationProfile><elevation s="0" a="{height}" b="{slope}" c="0" d="0"/></elevationProfile>
      <lanes><laneSection s="0"><center><lane id="0" type="none"/></center><right>
        <lane id="-1" type="driving"><width sOffset="0" a="4" b="0" c="0" d="0"/></lane>
      </right></laneSection></lanes></road>"""


def town(*roads):
    header = "<header><geoReference>+proj=tmerc +lat_0=0 +lon_0=0</geoReference></header>"
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<OpenDRIVE>{header}{"".join(roads)}</OpenDRIVE>'


HILL = town(road(1, 0, 0, 0, slope=0.1))
BRIDGE = town(road(1, 0, 0, 0), road(2, 50, 50, -math.pi / 2, height=7))


@pytest.fixture
def real_town(server, stage_in, test_data):
    def load(name):
        shutil.copyfile(test_data / "carla" / "towns" / f"{name}.xodr.gz", server.maps / f"{name}.xodr.gz")
        return stage_in(name)

    return load


def test_every_lane_of_the_demo_town_leads_to_every_other_without_a_jump(stage):
    for waypoint in stage.map.generate_waypoints(1.0):
        following = waypoint.next(1.0)
        assert following
        assert all(each.transform.location.distance(waypoint.transform.location) < 1.2 for each in following)
    reached, frontier = set(), [stage.map.get_waypoint(carla.Location(-40, LANE_Y))]
    while frontier:
        waypoint = frontier.pop()
        if (waypoint.road_id, waypoint.lane_id) not in reached:
            reached.add((waypoint.road_id, waypoint.lane_id))
            frontier += waypoint.next_until_lane_end(2.0)[-1].next(0.5)
    assert len(reached) == 8 * 2 + 12 + 4 * 6


def test_the_sidewalks_of_the_demo_town_go_round_the_corners(stage):
    waypoint = stage.map.get_waypoint(carla.Location(-40, 5.5), lane_type=carla.LaneType.Sidewalk)
    (round_the_corner,) = waypoint.next(60.0)
    assert round_the_corner.lane_type == carla.LaneType.Sidewalk
    assert round_the_corner.transform.location.x == pytest.approx(-5.5, abs=0.01)


def test_a_car_fits_on_every_spawn_point_at_once(stage):
    points = stage.map.get_spawn_points()
    replies = stage.client.apply_batch_sync(
        [carla.command.SpawnActor(stage.blueprint(CAR), p) for p in points]
    )
    assert len(points) > 50
    assert not any(reply.error for reply in replies)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("Plain.xodr", HILL.encode()),
        ("Packed.xodr.gz", gzip.compress(HILL.encode())),
        ("From Windows v1.2.xodr", HILL.replace("\n", "\r\n").encode("utf-8-sig")),
        ("Latin.xodr", HILL.replace("UTF-8", "ISO-8859-1").encode("latin-1")),
        ("Wide.xodr", HILL.replace("UTF-8", "UTF-16").encode("utf-16")),
        ("Spaced.xodr", HILL.replace("<OpenDRIVE>", '<OpenDRIVE xmlns="urn:opendrive">').encode()),
    ],
    ids=["plain", "gzip", "windows", "latin-1", "utf-16", "namespace"],
)
def test_a_town_loads_from_the_folder_however_it_was_saved(server, stage_in, file, content):
    (server.maps / file).write_bytes(content)
    name = file.partition(".xodr")[0]
    assert f"/Game/Carla/Maps/{name}" in server.client.get_available_maps()
    stage = stage_in(f"/Game/Carla/Maps/{name}")
    assert stage.map.name == f"Carla/Maps/{name}"
    assert canonicalize(stage.map.to_opendrive()) == canonicalize(HILL)


def test_an_edited_town_is_read_again(server, stage_in):
    for opendrive in (HILL, BRIDGE):
        (server.maps / "Edited.xodr").write_text(opendrive, encoding="utf-8")
        assert canonicalize(stage_in("Edited").map.to_opendrive()) == canonicalize(opendrive)


@pytest.mark.parametrize(
    ("file", "content", "complaint"),
    [
        ("Other.txt", b"", "map not found: Other; .* has .*DemoTown"),
        ("Empty.xodr", b"", "Empty cannot be read as OpenDRIVE"),
        ("Cut.xodr.gz", gzip.compress(HILL.encode())[:-20], "Cut cannot be read"),
        ("Unpacked.xodr.gz", HILL.encode(), "Not a gzipped file"),
        ("Page.xodr", b"<html/>", "no roads"),
        ("Shapeless.xodr", HILL.replace("planView", "plan").encode(), "road 1 has no planView"),
    ],
    ids=["missing", "empty", "cut", "not gzip", "not OpenDRIVE", "no geometry"],
)
def test_a_town_that_cannot_be_loaded_is_named_and_the_episode_goes_on(
    server, stage, file, content, complaint
):
    (server.maps / file).write_bytes(content)
    car = stage.spawn(CAR, -40)
    with pytest.raises(RuntimeError, match=complaint):
        server.client.load_world(file.partition(".")[0])
    stage.tick()
    assert car.get_location().x == -40


def test_a_client_can_send_its_own_town_and_reload_it(server):
    first = server.client.generate_opendrive_world(HILL)
    assert not first.get_settings().synchronous_mode
    episode = first.id
    again = server.client.reload_world()
    assert again.id != episode
    assert canonicalize(again.get_map().to_opendrive()) == canonicalize(HILL)


def test_a_car_climbs_a_slope_and_its_camera_tilts_with_it(server, stage_in):
    (server.maps / "Hill.xodr").write_text(HILL, encoding="utf-8")
    stage = stage_in("Hill")
    assert (
        stage.world.try_spawn_actor(stage.blueprint(CAR), at(20, 2, 2.2)) is None
    )  # Its nose is in the road.
    car, across = stage.spawn(CAR, 20, 2, z=2.3), stage.spawn(CAR, 80, 2, z=9, yaw=90)
    car.apply_control(in_gear(throttle=1))
    stage.tick(40)
    depth, tags = stage.pictures(*(stage.camera(kind, at(5, 0, 2), car, size=40) for kind in ("depth", TAGS)))
    transform, slope_deg = car.get_transform(), math.degrees(math.atan(0.1))
    assert transform.location.z == pytest.approx(0.1 * transform.location.x, abs=0.01)
    assert transform.rotation.pitch == pytest.approx(slope_deg, abs=0.01)
    assert across.get_transform().get_up_vector().x == pytest.approx(-math.sin(math.atan(0.1)), abs=1e-3)
    assert tags[30, 20, 0] == carla.CityObjectLabel.Roads
    assert metres(depth[30, 20]) == pytest.approx(2 * 20 / 10.5, rel=0.01)


def test_a_car_passes_under_another_on_a_bridge(server, stage_in):
    (server.maps / "Bridge.xodr").write_text(BRIDGE, encoding="utf-8")
    stage = stage_in("Bridge")
    above, below = stage.spawn(CAR, 48, 2, z=7.5, yaw=90), stage.spawn(CAR, 35, 2)
    below.apply_control(in_gear(throttle=1))
    stage.tick(70)
    assert below.get_location().x > 55
    assert (below.get_location().z, above.get_location().z) == pytest.approx((0, 7), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "lights"),
    [("Town01", 36), ("Town02", 24), ("Town03", 0), ("Town04", 43), ("Town05", 0), ("Town10HD", 17)],
)
def test_a_real_town_has_road_under_its_lanes_and_lights_before_its_junctions(real_town, name, lights):
    stage = real_town(name)
    waypoints = stage.map.generate_waypoints(7.0)
    car = stage.spawn(CAR, 2000)
    under_the_car = stage.camera(TAGS, at(z=0.15, pitch=-90), car, size=1, fov=1)
    for waypoint in waypoints[:: len(waypoints) // 150]:
        car.set_transform(waypoint.transform)
        (tags,) = stage.pictures(under_the_car)
        assert tags[0, 0, 0] in (carla.CityObjectLabel.Roads, carla.CityObjectLabel.RoadLines)
        # On Town03's hill, lanes that cross in a junction differ by half a metre. The higher one counts.
        tolerance_m = 0.55 if waypoint.is_junction else 0.03
        assert car.get_location().z == pytest.approx(waypoint.transform.location.z, abs=tolerance_m)
    found = stage.world.get_actors().filter("traffic.traffic_light")
    assert len(found) == lights
    for light in found:
        for stop in light.get_stop_waypoints():
            car.set_transform(stop.transform)
            stage.tick()
            assert car.get_traffic_light().id == light.id
