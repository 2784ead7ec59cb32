"""`python -m simdeck.standins.carla -carla-rpc-port=2000 [--maps-dir DIR]`."""

import argparse
import logging
import sys
from contextlib import suppress
from pathlib import Path

# CarlaUE4.sh's flags for a window, a GPU and sound, so that one launcher starts either server.
_UNREAL_FLAGS = (
    "-carla-secondary-port", "-carla-server", "-benchmark", "-fps", "-graphicsadapter", "-nosound", "-opengl",
    "-prefernvidia", "-quality-level", "-renderoffscreen", "-resx", "-resy", "-vulkan", "-windowed",
)  # fmt: skip
_LAST_PORT = 65_535
_LONGEST_DELAY_S = 60


def _is_unreal_flag(argument: str) -> bool:
    return argument.lower().partition("=")[0] in _UNREAL_FLAGS or argument.startswith("-ini:")


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m simdeck.standins.carla",
        description="A stand-in for the CARLA 0.9.16 server, on loopback.",
        epilog=f"Accepted for launchers of CarlaUE4.sh, with no effect: {' '.join(_UNREAL_FLAGS)} -ini:...",
        allow_abbrev=False,
    )
    parser.add_argument(
        "-carla-rpc-port", "-carla-port", "-world-port", dest="port", type=int, default=2000, metavar="N"
    )
    parser.add_argument("-carla-streaming-port", dest="streaming_port", type=int, metavar="N+1")
    parser.add_argument("--maps-dir", type=Path, metavar="DIR", help="holds NAME.xodr or NAME.xodr.gz")
    parser.add_argument("-nullrhi", action="store_true", help="cameras send nothing")
    parser.add_argument(
        "--render-delay", type=float, default=0.0, metavar="S", help="slows each frame's images"
    )
    options = parser.parse_args([each for each in arguments if not _is_unreal_flag(each)])
    if options.streaming_port is None:
        options.streaming_port = options.port + 1
    for port in (options.port, options.streaming_port):
        if not 0 < port <= _LAST_PORT:
            parser.error(f"port {port} is not between 1 and {_LAST_PORT}")
    if options.maps_dir is not None and not options.maps_dir.is_dir():
        parser.error(f"--maps-dir: {options.maps_dir} is not a folder")
    if not 0 <= options.render_delay <= _LONGEST_DELAY_S:
        parser.error(f"--render-delay is from 0 to {_LONGEST_DELAY_S} seconds")
    return options


def main() -> None:
    options = parse_arguments(sys.argv[1:])
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    from simdeck.standins.carla.protocol.server import serve
    from simdeck.standins.carla.simulation.simulator import Graphics

    with suppress(KeyboardInterrupt):
        graphics = Graphics(not options.nullrhi, options.render_delay)
        serve(options.port, options.streaming_port, options.maps_dir, graphics)


if __name__ == "__main__":
    main()
