"""What the driving simulators share: roads, physics, traffic, sensors, drawing, hazards and one task.

Units are SI. Seen from above, y lies to the left of x, and a positive offset is to the right.
"""
