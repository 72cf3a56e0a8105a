"""A table and options in, results and files out: what the commands and notebooks call."""
