import sys
from fractions import Fraction

import pytest

from simdeck import ENV_REGISTRY, ConfigError, UnavailableError
from simdeck.registry import Engine, Record, Registry, Requirements, import_object


@pytest.fixture
def registry():
    return Registry("thing", Record, plugins="simdeck.test_things")


@pytest.fixture
def install(tmp_path, monkeypatch):
    def plugin(package, source, target):
        (tmp_path / f"{package}.py").write_text(source)
        info = tmp_path / f"{package}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[simdeck.test_things]\ngadget = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.delitem(sys.modules, package, raising=False)

    return plugin


def test_a_decorator_and_a_call_both_register(registry):
    @registry.register("a")
    class A:
        """Does nothing."""

    registry.register("b", Fraction)
    assert registry.query() == ["a", "b"]
    assert registry.get("a") is A
    assert registry.record("a").summary == "Does nothing."
    assert registry.build("b", numerator=1, denominator=3) == Fraction(1, 3)


def test_a_duplicate_names_both_owners_unless_forced(registry):
    registry.register("number", Fraction)
    with pytest.raises(ConfigError, match=r"fractions:Fraction and builtins:complex"):
        registry.register("number", complex)
    registry.register("number", complex, force_overwrite=True)
    assert registry.get("number") is complex


def test_a_lazy_entry_is_imported_only_when_it_is_used(registry):
    registry.register("late", "no_such_module:Thing")
    assert "late" in registry
    with pytest.raises(ConfigError, match="no_such_module"):
        registry.get("late")


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(KeyError, match="did you mean md_macro"):
        ENV_REGISTRY.get("md_marco")


def test_a_key_error_in_a_constructor_is_not_an_unknown_name(registry):
    registry.register("faulty", lambda: {}["inner"])
    with pytest.raises(KeyError, match="inner") as raised:
        registry.build("faulty")
    assert not isinstance(raised.value, ConfigError)


def test_a_plugin_is_listed_before_it_is_imported(registry, install):
    install("gadgets", "class Gadget: pass", "gadgets:Gadget")
    assert registry.query() == ["gadget"]
    assert "gadgets" not in sys.modules
    assert registry.get("gadget").__name__ == "Gadget"


def test_a_plugin_may_register_itself_with_the_decorator(registry, install, monkeypatch):
    monkeypatch.setattr(sys, "things", registry, raising=False)
    install("gizmos", "import sys\n@sys.things.register('gadget')\nclass Gizmo: pass", "gizmos")
    assert registry.get("gadget").__name__ == "Gizmo"


def test_two_plugins_of_one_name_are_both_named(registry, install):
    install("first", "class A: pass", "first:A")
    install("second", "class B: pass", "second:B")
    with pytest.raises(ConfigError) as raised:
        registry.get("gadget")
    assert "first:A" in str(raised.value)
    assert "second:B" in str(raised.value)


def test_a_file_is_imported_once_and_its_own_errors_are_its_own(tmp_path):
    (tmp_path / "mine.py").write_text("things = []")
    assert import_object(f"{tmp_path}/mine.py:things") is import_object(f"{tmp_path}/./mine.py:things")
    (tmp_path / "broken.py").write_text("import not_installed_anywhere")
    with pytest.raises(ModuleNotFoundError, match="not_installed_anywhere"):
        import_object(f"{tmp_path}/broken.py:x")


def test_a_missing_simulator_gives_the_command_and_the_managed_runtime():
    engine = Engine(name="x", requires=Requirements(modules=("not_installed_anywhere",), extra="nes"))
    with pytest.raises(UnavailableError, match=r'pip install "\.\[nes\]".*runtime=managed'):
        engine.require()


def test_the_python_version_is_checked_before_the_modules():
    assert "needs Python <3" in Requirements(modules=("not_installed_anywhere",), python="<3").problem()
