"""Start, watch and reap child processes: simulator servers and workers alike."""

from simdeck.processes.child import Child
from simdeck.processes.ports import LOOPBACK, accepts_connections, free_ports
from simdeck.processes.scratch import scratch_folder

__all__ = ["LOOPBACK", "Child", "accepts_connections", "free_ports", "scratch_folder"]
