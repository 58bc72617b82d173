"""All that the package knows of Dask: its frames as a data source, and its clusters as workers."""
