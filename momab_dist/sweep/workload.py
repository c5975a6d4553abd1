"""Which runs a sweep asks of this process, which of them are missing, and how those are packed into tasks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from momab_dist.config.cell import Cell
from momab_dist.engine.runs import BLOCK, seconds_per_block
from momab_dist.lanes.jit.widths import NARROW
from momab_dist.runner.shards import Shard
from momab_dist.store import schema
from momab_dist.store.runs import RunSet

_SECONDS_PER_STORED_BYTE = 5e-9
_TEXT_BYTES_PER_ROW = 600


class RunRange(NamedTuple):
    """Consecutive runs of one cell, in the form that travels to an actor."""

    cell: str
    spec: str
    T: int
    replicates: range
    block_seconds: float
    block_bytes: int
    is_rerun: bool = False
    """Whether the runs are stored already, but lack a column. A unit never mixes the two kinds."""

    @property
    def blocks(self) -> int:
        return (self.replicates.stop - 1) // BLOCK - self.replicates.start // BLOCK + 1

    @property
    def seconds(self) -> float:
        return self.blocks * self.block_seconds

    @property
    def rounds(self) -> int:
        return len(self.replicates) * self.T

    def cut(self, blocks: int) -> tuple["RunRange", "RunRange | None"]:
        """The first `blocks` blocks, and the rest if there is any."""
        start, stop = self.replicates.start, self.replicates.stop
        middle = (start // BLOCK + blocks) * BLOCK
        if middle >= stop:
            return self, None
        return self._replace(replicates=range(start, middle)), self._replace(replicates=range(middle, stop))


def numbers_per_row(cell: Cell) -> int:
    wanted = cell.checkpoints
    return schema.numbers_per_row(
        cell.K, cell.D, min(cell.T, wanted if isinstance(wanted, int) else len(wanted) + 1)
    )


def block_bytes(cell: Cell) -> int:
    """Roughly what a block's rows take in memory."""
    return BLOCK * (8 * numbers_per_row(cell) + _TEXT_BYTES_PER_ROW)


def block_seconds(cell: Cell) -> float:
    """The estimated time to simulate and store a block. It is a formula, so that all shards agree."""
    return seconds_per_block(cell.setup()) + _SECONDS_PER_STORED_BYTE * block_bytes(cell)


def assign(cells: Sequence[Cell], shard: Shard) -> dict[Cell, range]:
    """The replicates of each cell that fall to `shard`. Cells with none are left out."""
    if shard.count == 1:
        return {cell: range(cell.replicates) for cell in cells}
    shares = shard.share([(cell.id, -(-cell.replicates // BLOCK), block_seconds(cell)) for cell in cells])
    return {
        cell: range(blocks.start * BLOCK, min(blocks.stop * BLOCK, cell.replicates))
        for cell, blocks in zip(cells, shares, strict=True)
        if blocks
    }


def missing(assigned: dict[Cell, range], complete: RunSet, stored: RunSet) -> list[RunRange]:
    """The assigned runs that are not `complete`. Those that are `stored` but lack a column are reruns."""
    batches = []
    for cell, replicates in assigned.items():
        for gap in complete.missing(cell.id, replicates.start, replicates.stop):
            new = stored.missing(cell.id, gap.start, gap.stop)
            edges = [gap.start, *(end for part in new for end in (part.start, part.stop)), gap.stop]
            for position, (start, stop) in enumerate(pairwise(edges)):  # reruns and new runs take turns
                if start < stop:
                    costs = block_seconds(cell), block_bytes(cell)
                    batches.append(
                        RunRange(cell.id, cell.spec, cell.T, range(start, stop), *costs, position % 2 == 0)
                    )
    return batches


def spread(batches: list[RunRange], workers: int) -> list[RunRange]:
    """The same runs, with long blocks cut into narrower ones if there are too few to occupy the workers."""
    long = sum(batch.blocks for batch in batches if batch.block_seconds >= UNIT_SECONDS)
    if not 0 < long <= workers // 2:
        return batches
    spread = []
    for batch in batches:
        runs = batch.replicates
        size = NARROW * -(-min(len(runs), BLOCK) // (NARROW * (workers // long)))
        if batch.block_seconds < UNIT_SECONDS:
            spread.append(batch)
            continue
        share = batch._replace(block_seconds=max(UNIT_SECONDS, batch.block_seconds * size / BLOCK))
        spread += [
            share._replace(replicates=runs[first : first + size]) for first in range(0, len(runs), size)
        ]
    return spread


UNIT_SECONDS = 1.0
UNIT_BYTES = 32 * 2**20
_SHORTEST_UNIT_SECONDS = 0.05
_LONGEST_UNIT_SECONDS = 30.0
_UNITS_PER_SECOND = 32
"""A large pool gets longer units. That bounds the driver's calls, and the rows that it has to encode itself,
since a unit of more than a few megabytes comes back as a finished file."""
_BATCHES_PER_UNIT = 4
"""An actor can hand back a unit that overruns only between batches."""


class Packer:
    """Packs batches into units of about a second, as the pool asks for them.

    Long blocks go first, and units shrink towards the end, so that all workers finish together.
    """

    def __init__(self, batches: list[RunRange]) -> None:
        self._stack = sorted(batches, key=lambda batch: (batch.is_rerun, -batch.block_seconds))[::-1]
        self.seconds = sum(batch.seconds for batch in batches)
        """The modelled time of all that has not been handed out."""
        self.workers = 1
        """The pool's size, which may change between units."""
        self.dropped: set[str] = set()
        """Cells of which no more is to be handed out."""

    def __iter__(self) -> Iterator[list[RunRange]]:
        while unit := self._pack():
            yield unit

    @property
    def unit_seconds(self) -> float:
        return min(max(UNIT_SECONDS, self.workers / _UNITS_PER_SECOND), _LONGEST_UNIT_SECONDS)

    def _pack(self) -> list[RunRange]:
        target = min(self.unit_seconds, max(_SHORTEST_UNIT_SECONDS, self.seconds / (4 * self.workers)))
        unit: list[RunRange] = []
        seconds, room = target, UNIT_BYTES
        while self._stack:
            batch = self._stack[-1]
            if batch.cell in self.dropped:
                self.seconds -= self._stack.pop().seconds
                continue
            fitting = min(int(seconds / batch.block_seconds), room // batch.block_bytes)
            if unit and (fitting < 1 or batch.is_rerun != unit[0].is_rerun):
                break
            blocks = min(fitting, int(UNIT_SECONDS / _BATCHES_PER_UNIT / batch.block_seconds))
            batch, rest = self._stack.pop().cut(max(1, blocks))
            if rest is not None:
                self._stack.append(rest)
            unit.append(batch)
            seconds -= batch.seconds
            room -= batch.blocks * batch.block_bytes
            self.seconds -= batch.seconds
        return unit
