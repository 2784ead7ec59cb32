"""MetaDrive's vehicles without Bullet: kernels over a table of bodies on flat ground.

A world is a one-dimensional table of `BODY` rows. Many worlds are the rows of a two-dimensional one.
"""
