"""How far the native engines are from the simulators, their recordings and their agents."""
