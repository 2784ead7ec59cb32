from pathlib import Path

import jsonschema
import pytest

from simdeck import ConfigError, load_config, make
from simdeck.config import read_data, write_yaml
from simdeck.config.schema import json_schema
from simdeck.config.sources import PRESETS, presets
from tests.shipped import COMPLETIONS

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))


def test_all_errors_come_at_once_with_their_lines(write):
    text = """\
seed: -1
env:
  type: md_macro
  trafic_density: 0.3
wrappers:
  - resize: {width: wide}
  - greyscale
  - crop:
    top: 1
vectr: {}
run:
  episodes: true
  policy: scriptd
"""
    with pytest.raises(ConfigError) as raised:
        load_config(write("exp.yaml", text))
    assert str(raised.value).splitlines() == [
        "exp.yaml:1: seed: should be greater than or equal to 0, not -1",
        "exp.yaml:4: env.trafic_density: unknown option; did you mean traffic_density?",
        "exp.yaml:6: wrappers.resize.height: this is required",
        "exp.yaml:6: wrappers.resize.width: should be a valid integer, not 'wide'",
        "exp.yaml:7: wrappers.1: unknown wrapper 'greyscale'; did you mean grayscale?",
        "exp.yaml:8: wrappers.2: should be a name, or one name with its options indented under it",
        "exp.yaml:10: vectr: unknown section; did you mean vector?",
        "exp.yaml:12: run.episodes: should be a number, not true",
        "exp.yaml:13: run.policy: unknown policy 'scriptd'; did you mean scripted?",
    ]


def test_an_error_is_placed_in_the_file_that_holds_it(write):
    write("lab/base.yaml", "env: nes\nrun:\n  videos: -1\n")
    with pytest.raises(ConfigError, match=r"^lab/base.yaml:3: run.videos"):
        load_config(write("exp.yaml", "extends: lab/base.yaml\nrun: {episodes: 1}"))


def test_a_cycle_is_named(write):
    write("b.yaml", "seed: 1\nextends: a.yaml")
    with pytest.raises(ConfigError, match=r"b.yaml:2: a cycle: a.yaml -> b.yaml -> a.yaml"):
        load_config(write("a.yaml", "extends: b.yaml"))


def test_a_missing_file_or_preset_is_named(write):
    write("base.yaml", "")
    with pytest.raises(ConfigError, match=r"a.yaml:3: there is no file bose.yaml; did you mean base"):
        load_config(write("a.yaml", "extends:\n  - nes_demo\n  - bose.yaml"))
    with pytest.raises(ConfigError, match="did you mean nes_demo"):
        load_config("nes_dmeo")


def test_files_that_multiply_are_refused(write):
    for number in range(30):
        write(f"{number}.yaml", f"extends: [{number + 1}.yaml, {number + 1}.yaml]")
    write("30.yaml", "env: nes")
    with pytest.raises(ConfigError, match="more than 100 files"):
        load_config("0.yaml")


def test_a_path_starts_from_its_own_file_and_an_overrides_from_here(write, tmp_path):
    write("lab/stack.yaml", "wrappers: [record_video: {folder: films}]")
    write("exp.yaml", "extends: [nes, lab/stack.yaml]")
    assert load_config("exp.yaml").wrappers[0].options["folder"] == str(tmp_path / "lab" / "films")
    assert load_config("exp.yaml", ["wrappers.0.folder=x"]).wrappers[0].options["folder"] == str(
        tmp_path / "x"
    )


def test_imports_register_a_users_env_whose_signature_is_checked(write, monkeypatch):
    from simdeck import ENV_REGISTRY

    monkeypatch.setattr(ENV_REGISTRY, "_entries", dict(ENV_REGISTRY._known()))
    source = "import simdeck, tests.toys\nsimdeck.ENV_REGISTRY.register('counter', tests.toys.Counter)"
    write("lab/envs.py", source)
    write("lab/exp.yaml", "imports: [envs.py]\nenv: {type: counter, length: 1e1}")
    assert make("lab/exp.yaml").length == 10
    with pytest.raises(ConfigError, match=r"env.lenght: unknown option; did you mean length\?"):
        load_config("lab/exp.yaml", ["env.lenght=3"])


def test_a_missing_import_is_placed(write):
    with pytest.raises(ConfigError, match=r"a.yaml:2: imports.0: cannot import nowhere.envs"):
        load_config(write("a.yaml", "env: nes\nimports: [nowhere.envs]"))


def test_a_later_format_is_refused():
    with pytest.raises(ConfigError, match="reads format 1, not 2"):
        load_config({"env": "nes", "format": 2})


@pytest.mark.parametrize("source", [*presets(), *CONFIGS], ids=lambda source: Path(source).name)
def test_a_resolved_config_loads_as_itself_and_fits_the_schema(source, tmp_path):
    config = load_config(source, COMPLETIONS.get(Path(source).name))
    write_yaml(config.to_dict(), tmp_path / "config.yaml")
    assert load_config(tmp_path) == config
    schema = json_schema()
    jsonschema.validate(config.to_dict(), schema)
    jsonschema.validate(read_data(source if isinstance(source, Path) else PRESETS / f"{source}.yaml"), schema)


@pytest.mark.parametrize(
    "config",
    [
        {"env": {"type": "md_macro", "trafic_density": 0.1}},
        {"wrappers": [{"resize": {"width": "wide"}}]},
        {"run": {"episodes": 0}},
        {"vectr": {}},
    ],
)
def test_the_schema_refuses_what_loading_refuses(config):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config, json_schema())
