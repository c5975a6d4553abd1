import numpy as np

from momab_dist import replay, simulate

THETA = np.array([[0.7, -0.2, 0.3], [-0.4, 0.6, 0.1]])
FIXED = {"name": "linear", "theta": THETA}
FRESH = FIXED | {"contexts": "fresh"}


def columns(rounds, prefix, *shape):
    """The columns of a replay that hold an array of this shape, as [round, ...]."""
    names = ["_".join([prefix, *map(str, index)]) for index in np.ndindex(shape)]
    return rounds[names].to_numpy().reshape(-1, *shape)


def played(algorithm, regime, adversary="none", *, K=6, T=300, replicate=0, **more):
    """A run's row, and its rounds with their state and features."""
    rows = simulate(algorithm, regime, adversary, K=K, D=2, T=T, replicates=replicate + 1, **more)
    return rows.iloc[replicate], replay(rows.iloc[replicate], state=True)
