"""Accuracy, speed and memory beside peers. `docs/results.md` says how to run each."""
