"""The `native` engine: an NTSC NES in numba.

A console is one NumPy record (`console`). The `cpu` runs whole instructions until the next event is due.
The `ppu` and the `apu`'s timers catch up only then, or when the program reaches them over the `bus`.
`frames` joins these with a game's `scoring` and the `shrinking` of its picture into one compiled step.
"""
