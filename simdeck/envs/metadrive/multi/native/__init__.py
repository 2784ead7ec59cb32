"""The native engine of `metadrive_multi`: that of `metadrive`, with many controlled cars that come and go."""
