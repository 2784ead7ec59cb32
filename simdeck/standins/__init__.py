"""Small servers that speak the real simulators' protocols. They are started, never imported."""
