"""What sweeps and searches share: the lock, shards, the pool, progress, signals and failures."""
