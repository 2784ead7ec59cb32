"""The `native` engine of `metadrive`: the whole step as one kernel over many worlds."""
