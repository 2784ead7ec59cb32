"""`metadrive_scenario`: recorded scenes in ScenarioNet's format, as MetaDrive's ScenarioEnv plays them."""
