"""Views from above: the rasteriser, and the colour picture that videos show."""
