"""StarCraft II's fighting in numba: the rules of SMAC's native engine, and of the stand-in's maps."""
