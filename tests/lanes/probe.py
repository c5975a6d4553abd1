"""Running a small kernel on NumPy data."""

import numpy as np

from momab_dist.engine.seeds import Seeds, Use
from momab_dist.lanes.jit.compiler import call, hook
from momab_dist.lanes.jit.frames import Frame, InLanes
from momab_dist.lanes.jit.widths import WIDE


def lanes(values):
    """`values` [..., WIDE] as a kernel's memory."""
    values = np.asarray(values, dtype=float)
    memory = InLanes(*values.shape[:-1], width=WIDE)
    memory.array[...] = values
    return memory


def empty(*shape):
    return InLanes(*shape, width=WIDE)


def generators(replicates=range(WIDE)):
    seeds = Seeds(7, 1, WIDE)
    seeds.start(0, np.resize(replicates, WIDE))
    return seeds.in_lanes(Use.POLICY)


def run(owner, method, **values):
    """Call `owner.method(self, run)`, with `values` on both."""
    frame = Frame(owner, values, WIDE)
    call(hook(frame, method, frame), 1)


def apply(owner, method, a, b=0.0, c=0.0):
    """Have a kernel fill `self.out` from `self.a`, `self.b` and `self.c`, which hold the broadcast
    arguments.
    """
    given = np.broadcast_arrays(a, b, c)
    rows = -(-given[0].size // WIDE)
    arrays = {name: lanes(np.resize(values, (rows, WIDE))) for name, values in zip("abc", given, strict=True)}
    out = empty(rows)
    run(owner, method, out=out, rng=generators(), **arrays)
    return out.array.ravel()[: given[0].size].reshape(given[0].shape)
