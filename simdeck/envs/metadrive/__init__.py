"""MetaDrive: macro actions with a top-down view, and the simulator's own continuous-control env."""
