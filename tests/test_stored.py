import gzip
import json

import pytest

from simdeck import ConfigError, load_config
from simdeck.config import model
from simdeck.stored import Format, read_limited
from simdeck.wrappers.moments import read_statistics

SPEEDS = Format(
    "a speed", 3, {1: lambda old: {"ms": old["cms"] / 100}, 2: lambda old: {"kmh": old["ms"] * 3.6}}
)


def test_an_older_format_goes_through_each_migration_in_turn():
    assert SPEEDS.parse('{"format": 1, "cms": 1000}', "file", dict) == {"format": 3, "kmh": 36.0}


def test_an_older_config_goes_through_its_migration(monkeypatch):
    monkeypatch.setattr(model, "FORMAT", 2)
    renamed = {"sead": "seed"}
    migration = {
        1: lambda root: root.holding({renamed.get(name, name): each for name, each in root.value.items()})
    }
    monkeypatch.setattr("simdeck.config.sources.MIGRATIONS", migration)
    assert load_config({"format": 1, "env": "nes", "sead": 4}).seed == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 4}', "file has format 4, and this simdeck reads 3; upgrade simdeck"),
        ('{"format": 0}', "file is not a speed"),
        ('{"format": 1}', "it lacks 'cms'"),
        pytest.param("[" * 100_000, "file is not a speed", id="deeply nested"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(text, message):
    with pytest.raises(ConfigError, match=message):
        SPEEDS.parse(text, "file", dict)


def test_a_file_past_the_limit_is_refused_packed_or_not(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(6 << 30)
    with pytest.raises(ConfigError, match="larger than the limit of 256 MiB"):
        read_statistics(tmp_path / "large")
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(1 << 20)) * 2000)
    with pytest.raises(ConfigError, match="larger than the limit of 1 MiB once unpacked"):
        read_limited(tmp_path / "bomb.gz", 1 << 20, gzipped=True)


def test_statistics_that_are_not_finite_are_refused(tmp_path):
    agents = {"agent": {"count": 2, "mean": [float("nan")], "variance": [1]}}
    (tmp_path / "saved.json").write_text(json.dumps({"format": 1, "agents": agents}))
    with pytest.raises(ConfigError, match="not finite"):
        read_statistics(tmp_path / "saved.json")
