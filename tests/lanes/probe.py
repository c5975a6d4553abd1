"""Running a small kernel on NumPy data."""

import numpy as np

from momab_dist.engine.seeds import Seeds, Use
from momab_dist.lanes import WIDTH
from momab_dist.lanes.jit.compiler import call, hook
from momab_dist.lanes.jit.frames import Frame, InLanes


def lanes(values):
    """`values` [..., WIDTH] as a kernel's memory."""
    values = np.asarray(values, dtype=float)
    memory = InLanes(*values.shape[:-1])
    memory.array[...] = values
    return memory


def empty(*shape):
    return lanes(np.zeros((*shape, WIDTH)))


def generators(replicates=range(WIDTH)):
    return Seeds(7, 0, list(replicates)).in_lanes(Use.REWARDS)


def run(owner, method, **values):
    """Call `owner.method(self, run)`, with `values` on both."""
    frame = Frame(owner, values)
    call(hook(frame, method, frame), 1)
