"""What is played: towns, actors, their starts and goals."""
