"""Timings for docs/performance.md. `make bench` runs them all."""
