from simdeck.cli import main

main()
