"""Many envs: in this process, in worker processes, in other Pythons, and on Ray."""
