"""What a car senses of the bodies and the lines around it."""
