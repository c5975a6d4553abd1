"""The compiler underneath lanes: named memory for kernels, separately compiled hooks, and the cache."""
