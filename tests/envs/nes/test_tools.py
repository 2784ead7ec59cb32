"""`simdeck nes compare`, `play` and `search`."""

import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from simdeck import ConfigError
from simdeck.envs.nes import RamSearch, Snapshot
from simdeck.envs.nes.cli import app
from simdeck.envs.nes.tools.window import as_picture
from tests.envs.nes.helpers import CATCH, LIVES, PAD_1, cartridge, copy_byte, store


def simdeck_nes(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_compare_says_that_catch_agrees():
    assert simdeck_nes("compare", CATCH, "--frames", 30).splitlines() == [
        f"{name}: equal in 30 of 30 frames" for name in ("RAM", "Pictures", "Variables and rewards")
    ]


def test_compare_says_where_the_engines_part(tmp_path):
    # It paints the screen with a byte of sprite memory, which FCEUmm cannot read back.
    setup = store(0x2003, 0) + store(0x2004, 0x21) + store(0x2003, 0) + copy_byte(0x2004, 0x6042)
    setup += store(0x2006, 0x3F) + store(0x2006, 0) + copy_byte(0x6042, 0x2007) + store(0x2006, 0) * 2
    arguments = "compare", cartridge(tmp_path / "a.nes", setup), "--frames", 5
    assert "RAM: equal in 0 of 5 frames; first different in frame 1, at 0x6042" in simdeck_nes(*arguments)
    result = json.loads(simdeck_nes(*arguments, "--json", "--picture", tmp_path / "both.png"))
    assert result["pictures"] == {"equal_frames": 1, "first_difference": 2}  # The PPU warms up first.
    assert result["unequal_pixels"] == pytest.approx(0.8)
    assert cv2.imread(str(tmp_path / "both.png")).shape == (224, 512, 3)


def test_a_script_finds_the_lives_and_confirms_them_by_writing(tmp_path):
    lines = ["keep =3", "press left 200  # The paddle hides, and a ball falls.", "keep down", "wait 2"]
    lines += ["keep same", "list", "write $13 9", "wait 1", "read 0x13", f'save "{tmp_path}/a b"']
    (tmp_path / "script").write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    said = simdeck_nes("search", CATCH, "--script", tmp_path / "script").splitlines()
    assert said[3:-2] == ["0x0013 =   0 (0x00)"]
    assert said[-2] == "0x0013 =   9 (0x09)"
    assert Snapshot.load(tmp_path / "a b").emulator == "FCEUmm"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wiat 3", "did you mean wait"),
        ("wait", "write `wait FRAMES`"),
        ("wait 1e9", "from 1 to 36000"),
        ("press jump", "unknown button 'jump'"),
        ("keep more", "unknown test"),
        ("write 0x900 1", "no RAM at 0x900"),
        ("write 0 256", "from 0 to 255"),
        ("read 0x7FF 2", "no RAM at 0x800"),
        ("save 'a", "no closing quotation"),
    ],
)
def test_a_wrong_line_is_named(tmp_path, line, message):
    (tmp_path / "script").write_text(f"\n{line}\n")
    with pytest.raises(ConfigError, match=f"script:2: .*{message}"):
        simdeck_nes("search", CATCH, "env.engine=native", "--script", tmp_path / "script")


def test_each_test_keeps_the_bytes_that_changed_so(nes):
    env = nes(engine="native")
    env.reset()
    changes = {0x700: (5, 5), 0x701: (5, 6), 0x702: (255, 0), 0x7000: (5, 3)}
    expected = {"same": [0x700], "changed": [0x701, 0x702, 0x7000], "up": [0x701], "down": [0x702, 0x7000]}
    for test, kept in (expected | {"+1": [0x701, 0x702], "-2": [0x7000], "=0x6": [0x701]}).items():
        for address, (before, _) in changes.items():
            env.write_ram(address, before)
        search = RamSearch(env)
        for address, (_, after) in changes.items():
            env.write_ram(address, after)
        assert [address for address in search.keep(test) if address in changes] == kept


@pytest.fixture
def keyboard(monkeypatch):
    """Gives the window one list of keys to press on each frame, and keeps its last picture."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    seen = {}

    def press(*frames):
        remaining = iter(frames)

        def event(key):
            code, text = (ord(key), key) if len(key) == 1 else (getattr(pygame, f"K_{key}"), "")
            return pygame.event.Event(pygame.KEYDOWN, key=code, unicode=text)

        def events():
            seen["window"] = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
            return [event(key) for key in next(remaining, ["ESCAPE"])]

        monkeypatch.setattr(pygame.event, "get", events)
        return seen

    return press


def test_play_holds_the_keys_shows_the_agents_view_and_saves_starts(nes, keyboard, tmp_path):
    seen = keyboard(["LEFT", "x"], [], [], ["s", "s"], *[[]] * 6)
    simdeck_nes("play", CATCH, "--out", tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["start-1.snapshot", "start-2.snapshot"]
    env = nes(state=tmp_path / "start-1.snapshot")
    env.reset()
    assert env.ram[PAD_1] == 0x82
    game, view = seen["window"][:, :768], seen["window"][12:252, 780:1036]
    assert (game[3 * 195].min(axis=1) > 200).sum() == 3 * 48  # The paddle.
    assert 44 <= (view[4 * 55, :, 0] > 200).sum() <= 52  # The same 48, within a pixel of the small picture.


def test_search_takes_keys_and_typed_commands_in_the_window(keyboard):
    keyboard(
        ["p"],
        [*f"/write {LIVES} 2", "RETURN"],
        ["6"],
        [*"/lisp", "BACKSPACE", "t", "RETURN"],
        [*"/x", "RETURN"],
    )
    said = simdeck_nes("search", CATCH).splitlines()
    assert said[:2] == ["keep -1: 1 left", "0x0013 =   2 (0x02)"]
    assert said[2].startswith("unknown command 'x'")


@pytest.mark.parametrize("shape", [(60, 64), (60, 64, 1), (60, 64, 4), (4, 60, 64), (60, 64, 6), (3840,)])
def test_any_array_can_be_shown(shape):
    for dtype in np.uint8, np.float32:
        assert as_picture(np.ones(shape, dtype)).shape == (60, 64, 3)
