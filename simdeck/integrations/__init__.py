"""Other libraries' interfaces to simdeck's envs. Each module imports only the library that it serves."""
