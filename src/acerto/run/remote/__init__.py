"""Trials in other processes: workers on this machine, or on a Dask cluster."""
