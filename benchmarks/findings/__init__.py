"""Benchmarks of the severity curve, chart review, subgroups and the commands."""
