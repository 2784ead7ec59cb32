"""ScenarioNet's files as people have them, and as they should not be."""

import collections
import pickle
import tracemalloc

import numpy as np
import pytest

from simdeck import ConfigError
from simdeck.envs.metadrive import MetaDriveScenarioEnv
from simdeck.envs.metadrive.scenario import dataset
from simdeck.envs.metadrive.scenario.description import read_description
from tests.envs.metadrive.scenes import busy_scene, save, scene

ENGINES = ["native", pytest.param("metadrive", marks=pytest.mark.slow)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMDECK_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "scenes"


def first_steps(folder, scenario=0, engine="native"):
    with MetaDriveScenarioEnv(engine=engine, data_directory=folder) as env:
        env.reset(options={"scenario": scenario})
        return [env.step([0, 0.3])[0].tolist() for _ in range(25)]


class Runs:
    """Unpickling it calls a function."""

    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


def test_a_dataset_is_read_in_its_summarys_order_from_its_mappings_folders(tmp_path):
    save(tmp_path / "part", scene(4), scene(6))
    save(tmp_path / "all" / "inner", scene(4), scene(4), scene(8))
    mapping = {"sd_000.pkl": "../part", "sd_001.pkl": "../part", "sd_002.pkl": "inner"}
    summary = {
        name: {"counts": collections.defaultdict(int), "types": {"VEHICLE"}}
        for name in ("sd_002.pkl", "sd_001.pkl")
    }
    for name, content in (("summary", summary), ("mapping", mapping)):
        (tmp_path / "all" / f"dataset_{name}.pkl").write_bytes(pickle.dumps(content))
    env = MetaDriveScenarioEnv(engine="native", data_directory=tmp_path / "all")
    assert [env.reset(options={"scenario": k})[1]["speed_kmh"] / 3.6 for k in range(2)] == pytest.approx(
        [8, 6]
    )
    with pytest.raises(ConfigError, match="scenario should be a whole number from 0 to 1"):
        env.reset(options={"scenario": 2})


@pytest.mark.parametrize("protocol", [2, 3, 5])
def test_every_protocol_and_layout_of_arrays_gives_the_same_episode(tmp_path, protocol):
    other = busy_scene()
    other["length"], other["metadata"]["counts"] = (
        np.int64(other["length"]),
        collections.defaultdict(int, a=1),
    )
    for track in other["tracks"].values():
        state = track["state"]
        state["position"][~state["valid"]] = np.nan
        state |= {"position": np.asfortranarray(state["position"]), "valid": state["valid"].astype(">f8")}
        state |= {"length": state["length"][:, None], "velocity": state["velocity"].tolist()}
    other["dynamic_map_states"]["exit"]["state"]["object_state"] = np.array(["LANE_STATE_GO"] * 90)
    folder = save(tmp_path / "other", other, protocol=protocol)
    (folder / "._sd_000.pkl").write_bytes(b"\0\5\26\7")
    assert first_steps(folder) == first_steps(save(tmp_path / "clean", busy_scene()))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("file", ["sd_000.pkl", "dataset_mapping.pkl", "dataset_summary.pkl"])
def test_no_code_in_a_pickle_runs(tmp_path, engine, file):
    folder, marker = save(tmp_path / "scenes", scene()), tmp_path / "ran"
    (folder / "dataset_summary.pkl").write_bytes(pickle.dumps({"sd_000.pkl": {}}))
    (folder / file).write_bytes(pickle.dumps({"sd_000.pkl": Runs(open, (str(marker), "w"))}))
    if file == "dataset_summary.pkl":
        first_steps(folder, engine=engine)
    else:
        with pytest.raises(ConfigError, match=f"{file}.*names _?io.open, which is code"):
            first_steps(folder, engine=engine)
    assert not marker.exists()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_module_that_a_car_names_is_not_imported(tmp_path, engine, monkeypatch):
    (tmp_path / "own_car.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    named = busy_scene()
    named["tracks"]["follower"]["metadata"]["spawn_info"] = {"type": ("own_car", "Car")}
    assert len(first_steps(save(tmp_path / "scenes", named), engine=engine)) == 25


def changed(*keys, to):
    found = content = busy_scene()
    for key in keys[:-1]:
        found = found[key]
    found[keys[-1]] = to
    return pickle.dumps(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a whole binary pickle"),
        (pickle.dumps(scene())[:5000], "not a whole binary pickle"),
        (b"\x80\x04Nr\xff\xff\xff\x7f.", "not a whole binary pickle"),
        (pickle.dumps([1, 2]), "should hold a dict"),
        (pickle.dumps({"length": 3}), "it has no 'tracks'"),
        (pickle.dumps(Runs(np.ndarray, ((10**12,),))), "should hold a dict"),
        (changed("length", to=10**6), "the limits are"),
        (changed("length", to=91), "should be 91 rows"),
        (changed("metadata", "sdc_id", to="nobody"), "nobody, is none of its tracks"),
        (changed("tracks", "walker", "state", "heading", to=np.full(90, np.nan)), "heading of track walker"),
        (changed("map_features", "edge", "polyline", to=np.eye(3) * 1e9), "map feature edge is over"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_damaged_scene_is_refused_by_name_and_the_others_still_play(tmp_path, content, cause):
    folder = save(tmp_path / "scenes", scene(), scene())
    (folder / "sd_001.pkl").write_bytes(content)
    env = MetaDriveScenarioEnv(engine="native", data_directory=folder)
    with pytest.raises(ConfigError, match=f"sd_001.pkl: .*{cause}"):
        env.reset(options={"scenario": 1})
    assert env.reset(options={"scenario": 0})[0] in env.observation_space


def test_an_oversized_scene_is_refused_unread(tmp_path):
    with (tmp_path / "sd_big.pkl").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(ConfigError, match=r"sd_big\.pkl: larger than the limit of 64 MiB"):
        read_description(tmp_path / "sd_big.pkl")


def test_a_scene_with_changed_bytes_plays_or_is_refused(tmp_path):
    rng, content, refused = np.random.default_rng(0), pickle.dumps(busy_scene()), 0
    for number in range(150):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(len(damaged), size=30)] = rng.integers(256, size=30) if number % 2 else 255
        (tmp_path / "sd_0.pkl").write_bytes(damaged.tobytes())
        try:
            assert np.isfinite(first_steps(tmp_path)).all()
        except ConfigError:
            refused += 1
    assert 0 < refused < 150


def test_a_scene_is_converted_once_for_all_processes_and_again_if_it_or_its_copy_changes(
    tmp_path, cache, monkeypatch
):
    folder, reads = save(tmp_path / "scenes", busy_scene()), []
    monkeypatch.setattr(
        dataset, "read_description", lambda path: reads.append(path) or read_description(path)
    )
    monkeypatch.setattr(dataset, "_recent_recording", dataset._convert_once)  # As a new process would.
    first = first_steps(folder)
    assert (first_steps(folder), len(reads)) == (first, 1)
    [copy] = cache.glob("*/*")
    copy.write_bytes(copy.read_bytes()[:-8] + b"damaged!")
    assert (first_steps(folder), len(reads)) == (first, 2)
    assert first_steps(save(folder, scene(5))) != first


def test_opening_100_000_scenes_takes_little_memory(tmp_path):
    folder = save(tmp_path / "scenes", scene())
    summary = {f"sd_{number:03}.pkl": {"sdc_id": number, "ts": [0.1] * 50} for number in range(100_000)}
    (folder / "dataset_summary.pkl").write_bytes(pickle.dumps(summary))
    first_steps(save(tmp_path / "small", scene()))
    tracemalloc.start()
    env = MetaDriveScenarioEnv(engine="native", data_directory=folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(env.dataset), peak < 40 * 2**20) == (100_000, True)
