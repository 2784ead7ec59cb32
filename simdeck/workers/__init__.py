"""Where envs live: in this process, in workers, in another Python or on Ray."""
