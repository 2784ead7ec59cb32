"""`python -m simdeck.standins.sc2 -port 5000` takes the command line of the game's binary."""

import argparse
import sys
import threading
from contextlib import nullcontext

from simdeck.envs.sc2.client.install import Build
from simdeck.processes import LOOPBACK
from simdeck.standins.sc2.session import Session
from simdeck.standins.sc2.transport import Endpoint


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m simdeck.standins.sc2", allow_abbrev=False)
    parser.add_argument("-listen", choices=[LOOPBACK], default=LOOPBACK)
    parser.add_argument("-port", type=int, required=True)
    parser.add_argument("-baseBuild", type=int, default=0, help="pose as this build of the game")
    parser.add_argument("-dataVersion", default="")
    arguments, _ = parser.parse_known_args()  # Launchers also pass folders and a window size.
    quitting = threading.Event()
    session = Session(on_quit=quitting.set, build=Build(arguments.baseBuild, arguments.dataVersion))
    try:
        Endpoint(arguments.port, lambda: nullcontext(session.answer))
    except OSError as error:
        sys.exit(f"cannot listen on port {arguments.port}: {error.strerror}")
    quitting.wait()


if __name__ == "__main__":
    main()
