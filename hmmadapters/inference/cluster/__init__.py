"""Share sequences out among the workers of an executor or a Dask cluster."""
