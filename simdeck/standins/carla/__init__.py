"""A CPU server that the unmodified CARLA 0.9.16 client talks to. Its physics and pixels are its own."""


class RefusedError(Exception):
    """A call that cannot be carried out. The client raises the message as a RuntimeError."""
