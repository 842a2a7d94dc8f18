"""The reinforcement-learning environments: one transition behind several faces."""
