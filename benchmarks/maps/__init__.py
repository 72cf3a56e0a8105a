"""Benchmarks of the distances, the map and the comparison of cohorts."""
