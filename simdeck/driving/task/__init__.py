"""The driving task that every simulator shares: progress, the score, the reward and the observations."""
