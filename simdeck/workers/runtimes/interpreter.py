"""The Python that a worker runs in: this one, the user's, or one that simdeck manages."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from simdeck.config import Config
from simdeck.errors import ConfigError

_PACKAGE = Path(__file__).parents[2]
# Saved as simdeck.py. It brings in this package without the packages that are installed beside it.
_SHIM = """\
import sys
from importlib.util import module_from_spec, spec_from_file_location
spec = spec_from_file_location("simdeck", {init!a})
sys.modules["simdeck"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["simdeck"])
"""
# PYTHONPATH carries the shim on to the stand-in servers that the worker starts.
_START = """\
import os, sys
if sys.version_info < (3, 11):
    sys.exit("simdeck needs Python 3.11 or later, and this is " + sys.version.split()[0])
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [{folder!a}, os.environ.get("PYTHONPATH")]))
sys.path[:] = [{folder!a}] + {path}
__import__("importlib").import_module({module!a}).main()
"""
_LIST_VERSIONS = """\
import importlib.metadata, json, platform, sys
found = {name: each.version for name in sys.argv[1:] for each in importlib.metadata.distributions(name=name)}
print(json.dumps({"python": platform.python_version(), **found}))
"""
_LIST_TIMEOUT_S = 60.0
_PARENT_ONLY_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")


@dataclass(frozen=True)
class Interpreter:
    """A Python that can run this copy of simdeck as a worker."""

    python: str
    current: bool = False
    hint: str = ""
    """What to do about a module that it lacks."""

    def command(self, module: str, scratch: Path) -> list[str]:
        """The command that runs `main` of one of this simdeck's modules."""
        folder = scratch / "path"
        folder.mkdir()
        (folder / "simdeck.py").write_text(_SHIM.format(init=str(_PACKAGE / "__init__.py")))
        entries = [str(Path(entry).absolute()) for entry in sys.path]
        # Another Python gets the user's own modules in the current folder, and no other entry.
        own = [entry for entry in entries if entry == str(Path.cwd())]
        path = ascii(entries) if self.current else f"sys.path + {own!a}"
        script = scratch / "simdeck-worker.py"
        script.write_text(_START.format(folder=str(folder), path=path, module=module))
        return [self.python, "-u", str(script)]

    def environment(self) -> dict[str, str]:
        dropped = () if self.current else _PARENT_ONLY_VARIABLES
        return {name: value for name, value in os.environ.items() if name not in dropped}


def interpreter_for(config: Config) -> Interpreter:
    """The config's runtime. A managed one is built now if it is not in the cache."""
    python = config.runtime.python
    if python == "current":
        return Interpreter(sys.executable, current=True)
    if python == "managed":
        from simdeck.workers.runtimes.managed import managed_python

        return Interpreter(str(managed_python(config.engine.requires, config.runtime.packages)))
    if (found := shutil.which(python)) is None:
        raise ConfigError(f"runtime: {python} is not a program; give `managed`, or the path of a Python")
    install = f"`{python} -m pip install .` in a clone of simdeck"
    return Interpreter(found, hint=f"\nIf it lacks a module, run {install}, or use runtime=managed.")


def runtime_versions(config: Config, packages: Iterable[str]) -> dict[str, str]:
    """The versions of the runtime's Python, and of those of these packages that it has."""
    interpreter = interpreter_for(config)
    command = [interpreter.python, "-P", "-c", _LIST_VERSIONS, *packages]
    listed = subprocess.check_output(command, env=interpreter.environment(), timeout=_LIST_TIMEOUT_S)
    return dict(json.loads(listed))


def with_remedy(error: Exception, config: Config) -> Exception:
    """If an env could not be built for want of a module or a plugin, say how its runtime gets one."""
    python = config.runtime.python
    missing = isinstance(error, ModuleNotFoundError) or (
        isinstance(error, ConfigError)
        and re.search("no module named|unknown (env|wrapper) '", str(error), re.I)
    )
    if python == "current" or not missing:
        return error
    remedy = "name its package in runtime.packages" if python == "managed" else "install its package there"
    return ConfigError(f"in the runtime {python}: {error}; {remedy}")
