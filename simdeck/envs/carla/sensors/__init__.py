"""What an actor observes: one class for each kind of sensor."""
