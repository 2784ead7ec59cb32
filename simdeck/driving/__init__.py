"""What the driving simulators share: routes, the state vector, the top-down view, the score and the reward.

Units are SI. A point is a complex number x + iy, and a heading is one of length 1. Seen from above, y lies
to the right of x, as in CARLA, so a positive offset, angle or steer is to the right.
"""
