"""What the commands `simdeck nes compare`, `play` and `search` run."""
