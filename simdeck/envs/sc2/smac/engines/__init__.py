"""What plays SMAC's battles: the native engine, or a game that speaks the protocol."""
