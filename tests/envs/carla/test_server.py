"""The server's life: launched, attached, killed, frozen and orphaned."""

import copy
import gc
import json
import os
import subprocess
import sys
import time

import carla
import psutil
import pytest
from gymnasium.error import ResetNeeded

from simdeck import ConfigError, SimulatorError
from simdeck.envs.carla import CarlaMultiEnv, doctor
from simdeck.envs.carla.actions import FORWARD
from simdeck.envs.carla.opendrive.demo_town import opendrive
from simdeck.envs.carla.server.locks import claim_gpu
from simdeck.processes import LOOPBACK, free_ports
from tests.envs.carla.helpers import EASTWARDS, repeat, scene, server_of, session_of, spawned, standin_only

PATIENCE_S = 60
RESETS = int(os.environ.get("SIMDECK_CARLA_RESETS", "80"))
OWNER = """
import json, sys
from simdeck.envs.carla import CarlaMultiEnv
env = CarlaMultiEnv(json.loads(sys.argv[1]))
env.reset()
env.step({})
print("playing", flush=True)
sys.stdin.read()
raise KeyError("and it never calls close")
"""
WITH_A_LIGHT = {
    "scenarios": scene(car=EASTWARDS, light={"start": [-13, 4.3, 0]})
    | {"weathers": [5], "num_pedestrians": 2},
    "actors": {"light": {"type": "traffic_light"}},
}


def script(folder, body):
    file = folder / "Carla UE4.sh"
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)
    return file


def family(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def assert_all_end(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + PATIENCE_S
    while any(map(running, processes)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def state_of(options):
    """What another user of the shared server finds."""
    client = carla.Client(LOOPBACK, options["server"]["port"])
    client.set_timeout(PATIENCE_S)
    world = client.get_world()
    world.wait_for_tick()
    green_s = sorted(light.get_green_time() for light in world.get_actors().filter("traffic.traffic_light"))
    settings = world.get_settings()
    clock = settings.synchronous_mode, settings.fixed_delta_seconds, settings.no_rendering_mode
    return clock, str(world.get_weather()), spawned(world), green_s


def start_owner(options):
    command = [sys.executable, "-c", OWNER, json.dumps(options, default=str)]
    owner = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert owner.stdout.readline() == b"playing\n"
    return owner


@standin_only
def test_launch_starts_the_binary_off_screen_and_builds_a_missing_town(tmp_path, monkeypatch, closed_later):
    wrapper = f'echo "$@" > "{tmp_path}/arguments"; "{sys.executable}" -m simdeck.standins.carla "$@"'
    monkeypatch.setenv("CARLA_SERVER", str(script(tmp_path, wrapper)))
    (tmp_path / "Mine.xodr").write_text(opendrive(), encoding="utf-8-sig")
    mine = scene(car=EASTWARDS) | {"map": "Mine"}
    env = closed_later(
        CarlaMultiEnv(scenarios=mine, maps_dir=tmp_path, server={"gpu": 2, "args": ["-fps=20"]})
    )
    env.reset()
    assert repeat(env, {"car": FORWARD}, 5)[1]["car"] > 0
    assert session_of(env).world.get_map().name.endswith("OpenDriveMap")
    expected = {"-RenderOffScreen", "-graphicsadapter=2", "-fps=20", f"-carla-rpc-port={server_of(env).port}"}
    assert expected <= set((tmp_path / "arguments").read_text().split())
    processes = family(server_of(env).child.pid)
    env.close()
    assert_all_end(processes)


def test_a_binary_that_crashes_at_once_is_reported_with_its_log(tmp_path):
    env = CarlaMultiEnv(server={"binary": script(tmp_path, "echo no Vulkan driver; exit 3")})
    with pytest.raises(SimulatorError, match=r"(?s)exited with code 3.*no Vulkan driver"):
        env.reset()


def test_attaching_to_nothing_says_so():
    with pytest.raises(SimulatorError, match="nothing listens at"):
        CarlaMultiEnv(engine="attach", server={"port": free_ports()[0]}).reset()


def test_an_attached_server_is_given_back_as_it_was(make_env, shared_server):
    make_env().reset()  # So that the town is loaded.
    env = make_env(**WITH_A_LIGHT)
    before = state_of(shared_server)
    env.reset()
    repeat(env, {"car": FORWARD}, 3)
    env.close()
    assert state_of(shared_server) == before
    assert before[2] == []


def test_two_envs_cannot_share_an_attached_server(make_env, shared_server, closed_later):
    first = make_env()
    first.reset()
    with pytest.raises(ConfigError, match="another env is attached"):
        closed_later(CarlaMultiEnv(shared_server)).reset()
    assert first.step({})[4]["car1"]["step"] == 1


def test_a_server_of_another_release_is_refused(make_env, monkeypatch):
    monkeypatch.setattr(carla.Client, "get_server_version", lambda client: "0.9.15")
    with pytest.raises(SimulatorError, match=r"client is version 0\.9\.16 and the server is 0\.9\.15"):
        make_env(camera="none").reset()


@pytest.mark.parametrize("version", ["0.9.16-dirty", "d70247b"])
def test_a_server_built_from_source_is_named_in_a_warning(make_env, monkeypatch, version):
    monkeypatch.setattr(carla.Client, "get_server_version", lambda client: version)
    with pytest.warns(UserWarning, match=f"the server is {version}"):
        make_env(camera="none").reset()


@pytest.mark.parametrize("camera", ["none", "depth"])
def test_the_server_renders_only_for_a_camera(make_env, camera):
    env = make_env(camera=camera)
    env.reset()
    assert session_of(env).world.get_settings().no_rendering_mode == (camera == "none")


def test_a_server_that_lacks_the_demo_town_is_sent_it(make_env, monkeypatch):
    monkeypatch.setattr(carla.Client, "get_available_maps", lambda client: ["Town01"])
    env = make_env(camera="none")
    env.reset()
    session_of(env).client.generate_opendrive_world(opendrive(), reset_settings=False)
    env.close()
    assert env.reset()[1]["car1"]["x"] == pytest.approx(-35, abs=0.05)
    assert session_of(env).world.get_map().name.endswith("OpenDriveMap")


def test_servers_spread_over_a_list_of_gpus():
    claims = [claim_gpu((901, 902)) for _ in range(3)]
    claims[1][1].release()
    assert [gpu for gpu, _ in [*claims, claim_gpu((901, 902))]] == [901, 902, 901, 902]


@standin_only
@pytest.mark.slow
def test_a_crash_at_low_quality_names_the_flag_and_nullrhi_needs_no_renderer(tmp_path, closed_later):
    binary = script(tmp_path, f'exec "{sys.executable}" -m simdeck.standins.carla "$@"')
    server = {"binary": binary, "args": ["-quality-level=Low", "-nullrhi"], "timeout_s": 2}
    env = closed_later(CarlaMultiEnv(scenarios="DEMO_JUNCTION", server=server, camera="none"))
    env.reset()
    psutil.Process(server_of(env).child.pid).kill()
    with pytest.raises(SimulatorError, match="-quality-level=low is known to crash"):
        env.step({})


def test_doctor_names_what_would_stop_a_launch(tmp_path, monkeypatch):
    (tmp_path / "PythonAPI/carla/dist").mkdir(parents=True)
    (tmp_path / "PythonAPI/carla/dist/carla-0.9.15-cp37-cp37m-manylinux_2_27_x86_64.whl").touch()
    monkeypatch.setenv("CARLA_SERVER", str(tmp_path / "CarlaUE4.sh"))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(doctor, "find_library", lambda name: None)
    found = "\n".join(doctor.findings())
    assert all(each in found for each in ("not an executable", "is 0.9.15", "as root", "no libvulkan"))
    monkeypatch.delenv("CARLA_SERVER")
    assert list(doctor.findings()) == []


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["kill", "suspend"])
def test_a_server_that_dies_or_hangs_raises_and_the_next_reset_starts_another(
    own_server, closed_later, mishap
):
    env = closed_later(CarlaMultiEnv(own_server, server={"timeout_s": 4}))
    env.reset(seed=0)
    repeat(env, {"car1": FORWARD}, 3)
    processes = family(server_of(env).child.pid)
    for process in processes:
        getattr(process, mishap)()
    with pytest.raises(SimulatorError, match=r"(?s)the CARLA server failed.*The end of its log"):
        env.step({})
    assert_all_end(processes)
    assert env.agents == []
    env.reset(seed=0)
    assert repeat(env, {"car1": FORWARD}, 5)[1]["car1"] > 0


@standin_only
@pytest.mark.slow
def test_an_attached_server_that_thaws_is_cleared_of_the_lost_episode(own_server, closed_later):
    from simdeck.envs.carla.server.launch import LaunchedServer

    server = closed_later(LaunchedServer(CarlaMultiEnv(own_server).options))
    server.connect()
    env = closed_later(
        CarlaMultiEnv(own_server, engine="attach", server={"port": server.port, "timeout_s": 4})
    )
    env.reset()
    cast = spawned(session_of(env).world)
    psutil.Process(server.child.pid).suspend()
    with pytest.raises(SimulatorError, match=f"at 127.0.0.1:{server.port} failed"):
        env.step({})
    psutil.Process(server.child.pid).resume()
    env.reset()
    assert spawned(session_of(env).world) == cast


@pytest.mark.slow
@pytest.mark.parametrize("killed", [True, False])
def test_a_launched_server_ends_with_an_owner_that_is_killed_or_raises(own_server, killed):
    with start_owner(own_server) as owner:
        processes = family(owner.pid)
        if killed:
            owner.kill()
        errors = owner.communicate(timeout=PATIENCE_S)[1]
    assert len(processes) > 1
    assert_all_end(processes)
    assert killed or (owner.returncode, errors.splitlines()[-1]) == (
        1,
        b"KeyError: 'and it never calls close'",
    )


@pytest.mark.slow
def test_an_attached_server_is_given_back_when_its_user_is_killed(make_env, shared_server):
    env = make_env()
    env.reset()
    env.close()
    before = state_of(shared_server)
    with start_owner(shared_server | WITH_A_LIGHT) as owner:
        processes = family(owner.pid)
        owner.kill()
    assert_all_end(processes)
    assert state_of(shared_server) == before


@pytest.mark.slow
def test_resets_leak_nothing_and_keep_the_town(own_server, closed_later):
    """SIMDECK_CARLA_RESETS sets how many."""
    busy = scene(car=EASTWARDS, other=EASTWARDS | {"start": [-55, 1.75, 0]}) | {"num_vehicles": 1}
    env = closed_later(
        CarlaMultiEnv(own_server, scenarios=busy | {"num_pedestrians": 1}, fixed_delta_seconds=0.1)
    )

    def play(episodes):
        for episode in range(episodes):
            env.reset()
            repeat(env, {"car": FORWARD}, 1 + episode % 7)  # The longer ones end in a collision.
        env.reset(seed=0)
        gc.collect()
        processes = [psutil.Process(), psutil.Process(server_of(env).child.pid)]
        world = session_of(env).world
        return (
            (world.id, spawned(world)),
            [(each.num_threads(), each.num_fds(), each.memory_info().rss / 2**20) for each in processes],
        )

    (world_before, usage_before), (world_after, usage_after) = play(20), play(RESETS)
    assert world_after == world_before
    for (threads, files, megabytes), after in zip(usage_before, usage_after, strict=True):
        assert after[0] <= threads
        assert after[1] <= files + 4  # The server may not have noticed yet that the last streams were closed.
        assert after[2] < megabytes + 2 + RESETS * 0.01


@pytest.mark.parametrize("call", [(carla.Client, "apply_batch_sync"), (carla.World, "spawn_actor")])
def test_after_ctrl_c_while_spawning_the_next_reset_works(make_env, monkeypatch, call):
    env, real = make_env(scenarios=scene(car=EASTWARDS)), getattr(*call)

    def interrupted(*arguments):
        monkeypatch.undo()
        real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(*call, interrupted)
    with pytest.raises(KeyboardInterrupt):
        env.reset()
    env.reset()
    expected = ["sensor.camera.rgb", "sensor.other.collision", "vehicle.tesla.model3"]
    assert spawned(session_of(env).world) == expected


FORKING = """
import gc, json, os, sys
from simdeck.envs.carla import CarlaMultiEnv
env = CarlaMultiEnv(json.loads(sys.argv[1]))
env.reset()
if not os.fork():
    env.close()
    del env
    gc.collect()
    sys.exit()
code = os.wait()[1]
print(code, [env.step({})[4]["car1"]["step"] for _ in range(3)])
"""


@pytest.mark.slow
def test_a_forked_child_that_closes_its_copy_leaves_the_parent_playing(shared_server):
    command = [sys.executable, "-c", FORKING, json.dumps(shared_server, default=str)]
    assert subprocess.run(command, capture_output=True, timeout=PATIENCE_S).stdout == b"0 [1, 2, 3]\n"


def test_after_close_a_step_needs_a_reset_and_a_reset_works(make_env):
    env = make_env(camera="none")
    env.reset()
    env.close()
    with pytest.raises(ResetNeeded):
        env.step({})
    env.reset()
    assert env.step({})[4]["car1"]["step"] == 1


def test_an_env_can_be_copied_only_while_no_server_runs(make_env):
    env = make_env(camera="none")
    assert copy.deepcopy(env).options == env.options
    env.reset()
    with pytest.raises(SimulatorError, match="cannot be copied"):
        copy.deepcopy(env)
