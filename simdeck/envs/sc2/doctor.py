"""What `simdeck doctor` checks."""

from importlib.metadata import PackageNotFoundError, version


def faults() -> list[str]:
    try:
        found = version("s2clientprotocol")
    except PackageNotFoundError:
        return []
    return [
        f"s2clientprotocol {found} is installed (pysc2 asks for it). It does not import under protobuf 4 or "
        "later, and it overwrites pys2clientprotocol's files. Run `pip uninstall s2clientprotocol`, then "
        "`pip install --force-reinstall --no-deps pys2clientprotocol`."
    ]
