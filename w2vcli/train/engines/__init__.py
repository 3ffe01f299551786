"""What carries out the jobs of a run: threads, rounds, or a Dask cluster."""
