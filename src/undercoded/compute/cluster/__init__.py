"""The parallel map on a Dask cluster. Nothing here is imported unless Dask is in use."""
