from importlib.metadata import PackageNotFoundError

import pytest

from simdeck import ConfigError, UnavailableError
from simdeck.envs.sc2 import SC2Env, doctor
from simdeck.envs.sc2.client.install import Install
from tests.envs.sc2.rigs import make_install

MAPS = (
    "Ladder2018Season4/(2)KairosJunctionLE.SC2Map",
    "Ladder2019Season2/KairosJunctionLE.SC2Map",
    "Ladder2019Season2/TurboCruise'84LE.SC2Map",
    "Melee/Simple64.SC2Map",
)


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SC2PATH", raising=False)


def test_the_option_beats_sc2path_which_beats_the_usual_folder(tmp_path, monkeypatch):
    usual, named, chosen = (make_install(tmp_path / name) for name in ("StarCraftII", "named", "chosen"))
    assert Install.find(system="linux").folder == usual
    monkeypatch.setenv("SC2PATH", str(named))
    assert Install.find(system="linux").folder == named
    assert Install.find(chosen, system="linux").folder == chosen


def test_a_wrong_sc2path_is_an_error_even_if_the_game_is_in_the_usual_folder(tmp_path, monkeypatch):
    make_install(tmp_path / "StarCraftII")
    monkeypatch.setenv("SC2PATH", str(tmp_path / "typo"))
    with pytest.raises(UnavailableError, match=r"not in .*typo.*engine=standin"):
        SC2Env()


def test_on_macos_the_game_is_found_where_it_last_ran(tmp_path):
    folder = make_install(tmp_path / "Spiele" / "StarCraft II", binary="SC2.app/Contents/MacOS/SC2")
    note = tmp_path / "Library/Application Support/Blizzard/StarCraft II/ExecuteInfo.txt"
    note.parent.mkdir(parents=True)
    note.write_bytes(f"executable = {folder}/Versions/Base75689/SC2.app/Contents/MacOS/SC2\n\0".encode())
    install = Install.find(system="darwin")
    assert install.folder == folder
    assert "-displayMode" in install.command(install.build("latest"))


def test_latest_is_the_highest_build_and_a_named_version_brings_its_data(tmp_path):
    install = Install.find(make_install(tmp_path / "game", builds=(75689, 100_001)))
    (install.folder / "Versions" / "Base200000").mkdir()  # An update that never finished.
    latest, named = (install.command(install.build(version)) for version in ("latest", "4.10.0"))
    assert "Base100001" in latest[0]
    assert "-dataVersion" not in latest
    assert "Base75689" in named[0]
    assert named[-2:] == ["-dataVersion", "B89B5D6FA7CBF6452E721311BFBC6CB2"]


def test_a_missing_version_names_those_installed(tmp_path):
    with pytest.raises(UnavailableError, match=r"4\.9\.3 \(Base75025\) is not in .* has 4\.10\.0"):
        SC2Env(game_dir=make_install(tmp_path / "game"), version="4.9.3", map="Arena")


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("KairosJunction", 1),
        ("Kairos Junction LE", 1),
        ("(2)KairosJunctionLE", 0),
        ("TurboCruise84", 2),
        ("simple64", 3),
    ],
)
def test_a_map_is_found_by_any_of_its_usual_names(tmp_path, name, index):
    install = Install.find(make_install(tmp_path / "game", maps=MAPS))
    assert install.find_map(name) == (MAPS[index], install.folder / "Maps" / MAPS[index])


def test_a_misspelt_map_is_refused_before_the_game_starts(tmp_path):
    folder = make_install(tmp_path / "game", maps=MAPS)
    with pytest.raises(ConfigError, match=r"no map 'Simpel64'.*did you mean Simple64"):
        SC2Env(game_dir=folder, map="Simpel64")
    with pytest.raises(ConfigError, match=r"absent\.SC2Map: cannot be read"):
        SC2Env(game_dir=folder, map=str(tmp_path / "absent.SC2Map"))
    assert not (folder / "starts").exists()


def test_doctor_reports_the_protocol_package_that_overwrites_ours(monkeypatch):
    def absent(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(doctor, "version", absent)
    assert doctor.faults() == []
    monkeypatch.setattr(doctor, "version", {"s2clientprotocol": "5.0.17"}.get)
    assert "pip uninstall s2clientprotocol" in doctor.faults()[0]
