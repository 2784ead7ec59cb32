"""simdeck's own learner, on torch. `ppo.py` and `qmix.py` are the algorithms, which stand on the rest."""
