"""The plan of cells, the cache, and local and Dask execution."""
