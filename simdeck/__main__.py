"""`python -m simdeck`."""

from simdeck.cli import main

main()
