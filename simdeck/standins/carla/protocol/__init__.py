"""CARLA's RPC and streaming ports."""
