"""What every layer shares: the shape of a step, spaces, returns, seeds and the reserved `info` keys."""
