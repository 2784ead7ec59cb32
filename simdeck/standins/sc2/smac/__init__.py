"""SMAC's battles: their maps, the rules of the fight, and the game that the protocol sees."""
