import re
import subprocess
import sys
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv

import simdeck
from simdeck import ConfigError, SimulatorError, UnavailableError, load_config, make
from simdeck.cli.doctor import doctor
from simdeck.experiments.run import run
from simdeck.registry import Requirements
from simdeck.workers.runtimes import managed
from tests.vector.envs import Walk, config_of
from tests.vector.support import assert_same, vec

THIS_PYTHON = Requirements(python="=={}.{}.*".format(*sys.version_info))
OLD_NUMPY = {"python": "managed", "packages": ["numpy<2", "gymnasium==1.2.2"]}


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """The only package of a runtime that builds at once, with no network."""
    monkeypatch.setenv("SIMDECK_CACHE_DIR", str(tmp_path / "my cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setattr(managed, "_own_dependencies", list)
    path = tmp_path / "tiny-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        archive.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("tiny-1.0.dist-info/RECORD", "")
    return str(path)


def test_two_builds_at_once_make_one_runtime_and_show_its_progress(wheel, capsys):
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(lambda _: managed.managed_python(THIS_PYTHON, [wheel]), range(2))
    assert first == second
    subprocess.run([first, "-c", "import tiny"], check=True, timeout=60)
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("Building a runtime")) == ("", 1)
    assert "+ tiny==1.0" in printed.err
    (cached,) = managed.cached_runtimes()
    assert cached.packages == (wheel,)
    assert cached.python.startswith("{}.{}".format(*sys.version_info))
    doctor()
    assert cached.folder.name in capsys.readouterr().out


def test_a_build_that_was_cut_short_is_not_used(wheel):
    folder = managed.managed_python(THIS_PYTHON, [wheel]).parents[1]
    (folder / "runtime.json").unlink()
    next(folder.rglob("tiny.py")).unlink()
    assert managed.cached_runtimes() == []
    subprocess.run(
        [managed.managed_python(THIS_PYTHON, [wheel]), "-c", "import tiny"], check=True, timeout=60
    )


def test_a_failed_build_gives_uvs_reason_and_leaves_no_runtime(wheel):
    with pytest.raises(UnavailableError, match=r"(?s)could not build the managed runtime.*absent-1\.0"):
        managed.managed_python(THIS_PYTHON, [wheel.replace("tiny", "absent")])
    assert list(managed.cache_folder().glob("*/")) == []


def test_only_the_parents_code_imports_what_a_managed_runtime_leaves_out():
    package = Path(simdeck.__file__).parent
    left_out = re.compile(rf"^ *(from|import) ({'|'.join(managed._PARENT_ONLY)})\b", re.MULTILINE)
    users = {file.relative_to(package) for file in package.rglob("*.py") if left_out.search(file.read_text())}
    assert {file for file in users if file.parts[0] != "experiments"} == {Path("workers/runtimes/managed.py")}


def test_paths_in_a_runtime_start_from_the_config_and_links_are_kept(tmp_path):
    (tmp_path / "python").symlink_to(sys.executable)
    file = tmp_path / "exp.yaml"
    file.write_text("env: {type: gymnasium, id: CartPole-v1}\nruntime: ./python")
    assert load_config(file).runtime.python == str(tmp_path / "python")
    packages = ["./plugin", "plugin.whl", "numpy<2", "plugin @ file:///srv/plugin"]
    file.write_text(
        f"env: {{type: gymnasium, id: CartPole-v1}}\nruntime: {{python: managed, packages: {packages}}}"
    )
    assert load_config(file).runtime.packages == (
        f"{tmp_path}/plugin",
        f"{tmp_path}/plugin.whl",
        *packages[2:],
    )


@pytest.mark.parametrize(
    ("runtime", "message"),
    [
        ("manged", "manged is not a program; give `managed`"),
        (3.13, "or the path of a Python, not 3.13"),
        ({"packages": ["torch"]}, "only in a managed runtime"),
        ({"python": "managed", "packages": ["--no-deps"]}, "not the flag --no-deps"),
    ],
)
def test_a_runtime_that_cannot_work_is_refused(runtime, message):
    with pytest.raises(ConfigError, match=message):
        make({**config_of(), "runtime": runtime})


def test_a_python_without_simdecks_dependencies_gets_none_from_the_parent(tmp_path, monkeypatch):
    venv.create(tmp_path, symlinks=True)
    monkeypatch.setenv("PYTHONPATH", np.__path__[0].removesuffix("numpy"))
    with pytest.raises(SimulatorError, match=r"(?s)No module named 'lazy_loader'.*use runtime=managed"):
        make({**config_of(), "runtime": str(tmp_path / "bin/python")})


def test_a_module_that_the_runtime_lacks_is_named_at_the_start(tmp_path, monkeypatch):
    (tmp_path / "only_in_the_parent.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ConfigError, match=r"no module named only_in_the_parent; install its package there"):
        make({**config_of(), "imports": ["only_in_the_parent"], "runtime": sys.executable})


@pytest.mark.slow
@pytest.mark.usefixtures("runtime_cache")
def test_a_worker_on_numpy_1_and_an_older_gymnasium_gives_the_same_steps():
    config = {**config_of(observations="nested", actions="nested"), "runtime": OLD_NUMPY}
    peer = SyncVectorEnv([lambda: Walk("nested", "nested")] * 2)
    with vec(config, 2, workers=1) as envs:
        assert envs.call("evaluate", "np.__version__[0]") == ("1", "1")
        assert envs.observation_space == peer.observation_space
        assert_same(envs.reset(seed=0), peer.reset(seed=0))
        for _ in range(10):
            actions = peer.action_space.sample()
            assert_same(envs.step(actions), peer.step(actions))
        values = [
            np.bool_(True),
            np.float32(0.1),
            np.eye(2).T,
            np.array(["a", None]),
            np.zeros(0),
            np.str_("b"),
        ]
        envs.set_attr("values", [values, peer.single_action_space])
        assert_same(envs.get_attr("values"), (values, peer.single_action_space))
        assert envs.np_random[0].random() == peer.np_random[0].random()


@pytest.mark.slow
@pytest.mark.usefixtures("runtime_cache")
def test_a_run_records_its_runtimes_versions_and_a_missing_package_names_the_option(tmp_path):
    versions = run({**config_of(), "runtime": OLD_NUMPY}, out=tmp_path).summary["versions"]
    assert (versions["numpy"], versions["runtime.gymnasium"]) == (np.__version__, "1.2.2")
    with pytest.raises(ConfigError, match=r"no module named pytest; name its package in runtime\.packages"):
        make({**config_of(), "imports": ["pytest"], "runtime": OLD_NUMPY})


def step_together(*envs):
    """Returns each env's last observation."""
    for env in envs:
        env.reset(seed=0)
    for _ in range(3):
        observations = [
            env.step(dict.fromkeys(env.agents, 0) if hasattr(env, "agents") else 0)[0] for env in envs
        ]
    return observations


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info >= (3, 12), reason="MetaDrive needs Python 3.11")
@pytest.mark.usefixtures("runtime_cache")
def test_python_3_11_steps_nes_py_and_two_metadrives_together():
    with pytest.raises(UnavailableError, match=r"pip install.*runtime=managed"):
        make("nes_demo", ["env.engine=nes-py"])
    with (
        closing(make("nes_demo", ["env.engine=nes-py", "runtime=managed"])) as nes,
        closing(make("md_macro")) as here,
        closing(make("md_macro")) as hosted,
    ):
        screen, road, same_road = step_together(nes, here, hosted)
    assert screen in nes.observation_space
    assert screen.std() > 0
    assert_same(same_road, road)


@pytest.mark.slow
@pytest.mark.nes_py  # That environment is Python 3.13.
@pytest.mark.usefixtures("runtime_cache")
def test_python_3_13_steps_metadrive_and_carla_together():
    with (
        closing(make("md_macro", ["runtime=managed"])) as metadrive,
        closing(make("carla_demo", ["runtime=managed"])) as carla,
    ):
        road, views = step_together(metadrive, carla)
    assert road in metadrive.observation_space
    assert views
    assert all(view in carla.observation_space(agent) for agent, view in views.items())
