"""`engine: native`: a batch of towns that kernels move, with no server."""
