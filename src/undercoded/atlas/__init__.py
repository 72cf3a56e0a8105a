"""Distances between patients with mixed and missing values, and the maps built on them."""
