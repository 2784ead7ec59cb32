"""simdeck's own learner, on torch. `ppo.py` is the algorithm, and the other files are what it stands on."""
