import pytest

from simdeck import ENV_REGISTRY, ConfigError, load_config
from simdeck.config import write_yaml
from simdeck.errors import did_you_mean

POLE = "env:\n  type: gymnasium\n  id: CartPole-v1\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("SCRATCH", str(tmp_path / "scratch"))
    monkeypatch.setenv("COUNT", "3")
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.delenv("UNSET", raising=False)

    def load(text, *overrides):
        (tmp_path / "exp.yaml").write_text(text)
        return load_config(tmp_path / "exp.yaml", overrides)

    return load


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${COUNT}", 3),
        ('"${COUNT}"', "3"),
        ("a${COUNT}b${EMPTY}", "a3b"),
        ("${UNSET:-0.5}", 0.5),
        ("${EMPTY:-x}", "x"),
        ("$${COUNT} $COUNT $$", "${COUNT} $COUNT $$"),
    ],
)
def test_a_variable_is_expanded_once_however_often_the_config_is_loaded(load, tmp_path, written, value):
    config = load(f"{POLE}  note: {written}\n")
    write_yaml(config.to_dict(), tmp_path / "saved.yaml")
    for each in config, load_config(config, ["seed=1"]), load_config(tmp_path / "saved.yaml"):
        assert each.env.options["note"] == value


def test_variables_work_in_paths_overrides_mappings_and_extends(load, tmp_path):
    config = load(POLE + 'wrappers: [record_video: {folder: "${SCRATCH}/v"}]', "vector.num_envs=${COUNT}")
    assert (config.wrappers[0].options["folder"], config.vector.num_envs) == (str(tmp_path / "scratch/v"), 3)
    assert load_config({"extends": "${UNSET:-nes_demo}", "seed": "${COUNT}"}).seed == 3
    assert load(POLE + "wrappers:\n- record_video:\n    folder: ${UNSET:-v}").wrappers[0].options[
        "folder"
    ] == str(tmp_path / "v")


def test_an_unset_variable_is_an_error_with_its_line_unless_it_is_overridden(load):
    with pytest.raises(ConfigError, match=r"exp.yaml:4: env.note: the environment variable UNSET is not set"):
        load(POLE + "  note: ${UNSET}")
    with pytest.raises(ConfigError, match="write a variable as"):
        load(POLE + "  note: ${oc.env:HOME}")
    assert load(POLE + "  note: ${UNSET}", "env.note=1").env.options["note"] == 1


def test_a_run_folders_text_is_plain(tmp_path):
    (tmp_path / "config.yaml").write_text(POLE + "  note: ${HOME}")
    (tmp_path / "episodes.jsonl").touch()
    assert load_config(tmp_path).env.options["note"] == "${HOME}"


def test_a_list_that_doubles_in_each_file_is_refused(tmp_path):
    (tmp_path / "0.yaml").write_text(POLE + "wrappers: [clip_reward]")
    for number in range(1, 41):
        (tmp_path / f"{number}.yaml").write_text(
            f"extends: ./{number - 1}.yaml\nwrappers: [inherit, inherit]"
        )
    with pytest.raises(ConfigError, match="once `inherit` is expanded"):
        load_config(tmp_path / "40.yaml")
    with pytest.raises(ConfigError, match="has 128, and the limit is 100"):
        load_config(tmp_path / "7.yaml")


def test_a_new_policy_for_one_agent_keeps_the_others_options():
    options = {"a": {"action": 1}, "b": {"action": 2}}
    config = {
        "env": "tests.toys:Team",
        "run": {"policy": {"a": "constant", "b": "constant"}, "policy_options": options},
    }
    assert load_config(config, ["run.policy.b=random"]).run.policy_options == {"a": {"action": 1}}


@pytest.mark.parametrize(
    ("typed", "known", "offered"),
    [
        ("greyscale", "grayscale", True),
        ("frameskip", "frame_skip", True),
        ("episdoes", "episodes", True),
        ("timeout", "timeout_s", True),
        ("n_timesteps", "n_steps", False),
        ("out_of_road_done", "out_of_route_done", False),
        ("normalize", "normalize_advantage", False),
        ("min_speed", "max_speed", False),
    ],
)
def test_only_a_misspelling_gets_a_suggestion(typed, known, offered):
    assert bool(did_you_mean(typed, [known])) == offered


def test_the_registry_says_that_a_name_is_a_preset():
    with pytest.raises(KeyError, match="that is a preset"):
        ENV_REGISTRY.get("nes_demo")
