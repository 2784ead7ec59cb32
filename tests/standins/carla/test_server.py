import socket
import subprocess

import carla
import msgpack
import psutil
import pytest
from carla import command

from simdeck.processes import LOOPBACK
from tests.standins.carla.driving import (
    CAR,
    COMMAND,
    STEP_S,
    TIMEOUT_S,
    WALKER,
    at,
    connect,
    image_of,
    in_gear,
)


def test_it_listens_on_loopback_only_at_the_port_and_the_next(server):
    sockets = psutil.Process(server.child.pid).net_connections()
    listening = {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}
    assert listening == {(LOOPBACK, server.port), (LOOPBACK, server.port + 1)}
    assert server.client.get_server_version() == server.client.get_client_version()


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("-carla-rcp-port=2000", "-carla-rcp-port"),
        ("-carla-rpc-port=65535", "port 65536 is not between"),
        ("--maps-dir=nowhere", "nowhere is not a folder"),
    ],
)
def test_a_bad_flag_is_named(flag, complaint, capsys):
    from simdeck.standins.carla.__main__ import parse_arguments

    with pytest.raises(SystemExit, match="2"):
        parse_arguments([flag])
    assert complaint in capsys.readouterr().err


def test_a_port_in_use_ends_the_start_with_one_line(server):
    second = subprocess.run(
        [*COMMAND, f"-world-port={server.port}"], capture_output=True, text=True, timeout=TIMEOUT_S
    )
    assert second.returncode == 1
    assert "cannot listen" in second.stderr
    assert "Traceback" not in second.stderr


def test_an_unsupported_call_is_an_error_that_names_it(stage, server):
    car = stage.spawn(CAR, -40)
    with pytest.raises(RuntimeError, match=r"start_recorder: .* does not support"):
        stage.client.start_recorder("run.log")
    with pytest.raises(RuntimeError, match=r"set_actor_collisions: .* does not support"):
        car.set_collisions(False)
    (reply,) = stage.client.apply_batch_sync([command.ApplyImpulse(car, carla.Vector3D(1, 0, 0))])
    assert "add_actor_impulse" in reply.error
    car.open_door(carla.VehicleDoor.FL)  # The client does not wait for this reply.
    stage.tick()
    assert "open_vehicle_door" in server.child.log_tail()


def test_a_batch_answers_each_command_and_goes_on_after_a_bad_one(stage):
    throttle = command.ApplyVehicleControl(command.FutureActor, carla.VehicleControl(throttle=0.5))
    walker = stage.spawn(WALKER, -20)
    spawned, blocked, missing, mistaken = stage.client.apply_batch_sync(
        [
            command.SpawnActor(stage.blueprint(CAR), at(-40, 0, 1)).then(throttle),
            command.SpawnActor(stage.blueprint(CAR), at(-41, 0, 1)),
            command.DestroyActor(10**9),
            command.ApplyVehicleControl(walker, carla.VehicleControl()),
        ],
        True,
    )
    assert stage.world.get_actor(spawned.actor_id).get_control().throttle == 0.5
    assert "collision at spawn position" in blocked.error
    assert "1000000000 not found" in missing.error
    assert "is not a vehicle" in mistaken.error


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), 1e30])
def test_a_number_that_would_spoil_the_world_is_refused(stage, bad):
    car = stage.spawn(CAR, -40)
    replies = stage.client.apply_batch_sync(
        [
            command.ApplyVehicleControl(car, carla.VehicleControl(throttle=bad)),
            command.ApplyTransform(car, at(bad)),
            command.ApplyTargetVelocity(car, carla.Vector3D(bad, 0, 0)),
        ],
        True,
    )
    assert all("finite" in reply.error for reply in replies)
    assert car.get_location().x == -40


def test_a_time_step_out_of_range_is_refused_and_changes_nothing(stage):
    with pytest.raises(RuntimeError, match="fixed_delta_seconds is between"):
        stage.world.apply_settings(carla.WorldSettings(False, False, 5.0))
    assert stage.world.get_settings().synchronous_mode


def test_a_client_of_another_protocol_is_dropped_and_one_of_another_version_told(stage, server):
    with socket.create_connection((LOOPBACK, server.port), TIMEOUT_S) as stranger:
        stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert stranger.recv(1) == b""
    with socket.create_connection((LOOPBACK, server.port), TIMEOUT_S) as old:
        old.sendall(msgpack.packb([0, 7, "load_new_episode", [[False], "DemoTown"]]))
        assert b"not what CARLA 0.9.16 takes" in old.recv(1000)
    assert stage.tick() + 1 == stage.tick()


def test_a_synchronous_world_moves_one_step_for_each_tick(stage):
    before = stage.world.get_snapshot().timestamp
    stage.tick(10)
    after = stage.world.get_snapshot().timestamp
    assert after.frame - before.frame == 10
    assert after.elapsed_seconds - before.elapsed_seconds == pytest.approx(10 * STEP_S)


@pytest.mark.parametrize("step_s", [0.0, 0.02])
def test_an_asynchronous_world_runs_by_itself(stage, step_s):
    car = stage.spawn(CAR, -60)
    car.apply_control(in_gear(throttle=1))
    camera = stage.camera("rgb", at(z=2), car, size=8)
    stage.world.apply_settings(carla.WorldSettings(False, False, step_s))
    frames = [stage.world.wait_for_tick(TIMEOUT_S).frame for _ in range(5)]
    stage.world.apply_settings(carla.WorldSettings(True, False, STEP_S))
    assert frames == sorted(set(frames))
    assert image_of(camera, frames[-1]).width == 8
    assert car.get_location().x > -60


def test_a_second_client_sees_the_same_actors(stage, server):
    car = stage.spawn(CAR, -40, role_name="hero", color="1,2,3")
    stage.tick()
    other = connect(server.port)
    world = other.get_world()
    seen = world.get_actor(car.id)
    assert (seen.type_id, seen.attributes["role_name"], seen.attributes["color"]) == (CAR, "hero", "1,2,3")
    assert seen.semantic_tags == [carla.CityObjectLabel.Car]


def test_every_blueprint_spawns_and_is_destroyed(stage):
    before = len(stage.world.get_actors())
    parent = stage.spawn(CAR, -60)
    for blueprint in stage.world.get_blueprint_library():
        actor = stage.world.spawn_actor(
            blueprint, at(-40, 0, 1), parent if "sensor" in blueprint.tags else None
        )
        stage.tick()
        assert actor.type_id == blueprint.id
        assert len(stage.world.get_actors()) == before + 2
        assert actor.destroy()


def test_a_sensor_stays_where_its_destroyed_parent_left_it(stage):
    car = stage.spawn(CAR, -40, yaw=90)
    sensor = stage.world.spawn_actor(stage.blueprint("sensor.other.collision"), at(2), car)
    stage.tick()
    car.destroy()
    stage.tick()
    assert sensor.get_location().distance(carla.Location(-40, 3.75, 0)) < 1e-3


def test_episodes_leave_no_socket_or_thread_behind(stage, server):
    process = psutil.Process(server.child.pid)
    counts = []
    for _ in range(30):
        car = stage.spawn(CAR, -40)
        stage.listen("sensor.other.collision", at(), car)
        stage.pictures(stage.camera("rgb", at(z=2), car, size=8))
        stage.clear()
        counts.append((len(process.net_connections()), process.num_threads()))
    assert min(counts[-5:]) <= max(counts[:5])
