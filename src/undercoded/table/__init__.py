"""A user's file or frame as typed columns, and the files that we write."""
