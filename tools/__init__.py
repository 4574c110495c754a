"""What ./dev runs, and the launchers that tests and benchmarks share. Standard library only."""
