import carla
import numpy as np
import pytest

from tests.standins.carla.driving import BIKE, CAR, LANE_Y, TIMEOUT_S, WALKER, at, image_of, in_gear, metres

Label = carla.CityObjectLabel
TAGS, DASH = "semantic_segmentation", at(1.8, 0, 1.7)
WEATHERS = [
    f"{kind}{time}"
    for time in ("Noon", "Sunset")
    for kind in ("Clear", "Cloudy", "Wet", "WetCloudy", "MidRain", "HardRain", "SoftRain")
]


def pixel_of(point, image):
    """The pinhole projection, with the client's own matrix."""
    forward, right, up, _ = np.array(image.transform.get_inverse_matrix()) @ (*point, 1)
    focal = image.width / 2 / np.tan(np.radians(image.fov) / 2)
    return (
        int(image.height / 2 - focal * up / forward),
        int(image.width / 2 + focal * right / forward),
    ), forward


def test_a_small_dash_camera_shows_all_that_a_driver_needs(stage):
    car = stage.spawn(CAR, -32)
    stage.spawn(CAR, -20, -LANE_Y, yaw=180)
    stage.spawn(BIKE, -24, 2.5, yaw=40)
    stage.spawn(WALKER, -24, 5.5)
    (tags,) = stage.pictures(stage.camera(TAGS, DASH, car))
    names = "Roads RoadLines Sidewalks Terrain Buildings Sky Car Bicycle Rider Pedestrians TrafficLight"
    assert set(np.unique(tags[..., 0])) >= {int(getattr(Label, name)) for name in names.split()}


@pytest.mark.parametrize(
    "rotation", [{"pitch": -90}, {"pitch": -50, "yaw": 20}, {"pitch": -60, "yaw": -15, "roll": 25}]
)
def test_things_appear_where_a_pinhole_camera_puts_them(stage, rotation):
    stage.spawn(CAR, -38)
    lens = {"image_size_x": 400, "image_size_y": 300, "fov": 100}
    tags, depth = (stage.camera(kind, at(-44, 0, 12, **rotation), **lens) for kind in (TAGS, "depth"))
    placed = stage.camera("rgb", at(-44, 0, 12, **rotation), **lens)
    tags, depth = stage.pictures(tags, depth)
    image = placed.get(timeout=TIMEOUT_S)
    for point, label in (
        ((-38.3, LANE_Y, 1.5), Label.Car),
        ((-40, -LANE_Y, 0), Label.Roads),
        ((-40, -3.5, 0), Label.RoadLines),
        ((-42, 5.5, 0), Label.Sidewalks),
        ((-40, 9, 0), Label.Terrain),
    ):
        pixel, distance_m = pixel_of(point, image)
        assert tags[pixel][0] == label
        assert metres(depth[pixel]) == pytest.approx(distance_m, rel=0.01)


def test_the_sky_is_at_the_greatest_depth(stage):
    (depth,) = stage.pictures(stage.camera("depth", at(z=2, pitch=80), fov=30))
    assert (depth == 255).all()


@pytest.mark.parametrize(
    ("state", "channels"), [("Red", (1, 0, 0)), ("Yellow", (1, 1, 0)), ("Green", (0, 1, 0))]
)
def test_a_light_shows_its_colour_to_its_own_lane_alone(stage, state, channels):
    light = stage.light_at(-12, 4)
    for each in stage.world.get_actors().filter("traffic.traffic_light"):
        each.set_state(carla.TrafficLightState.Off)
    light.set_state(getattr(carla.TrafficLightState, state))

    def lit_pixels(place):
        colour, tags = stage.pictures(stage.camera("rgb", place), stage.camera(TAGS, place))
        heads = colour[tags[..., 0] == int(Label.TrafficLight)]
        assert len(heads)
        return ((heads > 128) == channels).all(axis=1).sum()

    assert lit_pixels(at(-27, LANE_Y, 1.7)) >= 4
    assert lit_pixels(at(0, -LANE_Y, 1.7, yaw=180)) == 0


def test_a_car_has_the_colour_that_was_asked_for(stage):
    stage.spawn(CAR, -40, color="10,200,120")
    (picture,) = stage.pictures(stage.camera("rgb", at(-40.3, LANE_Y, 4, pitch=-90), size=9))
    assert picture[4, 4] == pytest.approx((10, 200, 120), abs=4)  # A few clouds and a little haze.


def test_each_weather_looks_different_and_leaves_the_tags_alone(stage):
    cameras = [stage.camera(kind, at(-40, LANE_Y, 1.7)) for kind in ("rgb", TAGS)]
    seen = []
    for name in WEATHERS:
        weather = getattr(carla.WeatherParameters, name.replace("MidRainNoon", "MidRainyNoon"))
        stage.world.set_weather(weather)
        seen.append([each.tobytes() for each in stage.pictures(*cameras)])
        assert stage.world.get_weather() == weather
    colours, tags = zip(*seen, strict=True)
    assert (len(set(colours)), len(set(tags))) == (14, 1)


def test_every_tick_after_listen_gives_one_image_from_the_pose_of_that_tick(stage):
    car = stage.spawn(CAR, -60)
    car.apply_control(in_gear(throttle=1))
    camera = stage.camera("rgb", DASH, car, size=8)
    ticks = [(stage.tick(), car.get_location().x + 1.8) for _ in range(10)]
    for frame, x in ticks:
        image = camera.get(timeout=TIMEOUT_S)
        assert (image.frame, image.transform.location.x) == (frame, pytest.approx(x))


def test_an_image_larger_than_a_sockets_buffer_arrives_whole(stage):
    camera = stage.camera(TAGS, at(-40, LANE_Y, 0.5, pitch=-90), size=2000)
    stage.tick(2)
    (tags,) = stage.pictures(camera)
    assert (tags == (int(Label.Roads), 0, 0)).all()


def test_sensor_tick_spaces_the_images(stage):
    camera = stage.camera("rgb", at(z=2), size=8, sensor_tick=0.2)
    first = stage.tick(9) - 8
    assert [camera.get(timeout=TIMEOUT_S).frame - first for _ in range(3)] == [0, 4, 8]


def test_no_images_come_while_rendering_is_off(stage):
    camera = stage.camera("rgb", at(z=2), size=8)
    stage.world.apply_settings(carla.WorldSettings(True, True, 0.05))
    stage.tick(3)
    frame = stage.world.apply_settings(carla.WorldSettings(True, False, 0.05))
    assert camera.get(timeout=TIMEOUT_S).frame == frame


def test_a_spring_arm_looks_at_its_parent(stage):
    car = stage.spawn(CAR, -40, yaw=90)
    camera = stage.camera("rgb", at(-4, 0, 4, pitch=8), car, size=8, mount=carla.AttachmentType.SpringArm)
    rotation = image_of(camera, stage.tick()).transform.rotation
    assert (rotation.pitch, rotation.yaw, rotation.roll) == pytest.approx((8 - 45, 90, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("lens", "complaint"),
    [
        ({"image_size_x": 0}, "sides are 1 to 4096"),
        ({"image_size_y": 10**6}, "sides"),
        ({"fov": 180}, "fov is"),
    ],
)
def test_an_impossible_lens_is_refused(stage, lens, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        stage.camera("rgb", at(), **lens)
