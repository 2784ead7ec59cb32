"""The three ways to run env hosts: in this process, in worker processes, and on Ray."""
