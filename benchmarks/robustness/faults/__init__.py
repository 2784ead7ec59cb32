"""A soak that injects faults into runs, batched envs, training and sweeps."""
