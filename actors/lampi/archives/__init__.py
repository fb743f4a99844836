"""Running a scenario on many sources, in local processes or on a Dask cluster."""
