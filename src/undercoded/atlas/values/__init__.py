"""The distance that complete data would have given."""
