"""What a sweep asks of this process, and how much of it is still to do."""

from collections.abc import Sequence
from typing import NamedTuple

from momab_dist.engine.runs import BLOCK, seconds_per_block
from momab_dist.spec.cell import Cell
from momab_dist.store import schema
from momab_dist.store.runset import RunSet
from momab_dist.sweep.shards import Shard

_SECONDS_PER_STORED_BYTE = 5e-9
_TEXT_BYTES_PER_ROW = 600


class Batch(NamedTuple):
    """Consecutive runs of one cell, in the form that travels to an actor."""

    cell: str
    spec: str
    T: int
    replicates: range
    block_seconds: float
    block_bytes: int

    @property
    def blocks(self) -> int:
        return (self.replicates.stop - 1) // BLOCK - self.replicates.start // BLOCK + 1

    @property
    def seconds(self) -> float:
        return self.blocks * self.block_seconds

    @property
    def rounds(self) -> int:
        return len(self.replicates) * self.T

    def cut(self, blocks: int) -> tuple["Batch", "Batch | None"]:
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
    """The model's time to simulate and store a block. It is never measured, since shards rest on it."""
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


def missing(assigned: dict[Cell, range], stored: RunSet) -> list[Batch]:
    return [
        Batch(cell.id, cell.spec, cell.T, gap, block_seconds(cell), block_bytes(cell))
        for cell, replicates in assigned.items()
        for gap in stored.missing(cell.id, replicates.start, replicates.stop)
    ]
