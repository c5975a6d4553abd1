"""`--shard I/N`: disjoint, balanced parts of a job, which each process works out for itself."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from momab_dist.errors import InputError

MAX_SHARDS = 1_000_000


@dataclass(frozen=True)
class Shard:
    """Part `index`, counting from 0, of `count` parts."""

    index: int = 0
    count: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MAX_SHARDS:
            raise InputError(f"shard {self}: the number of shards must be from 1 to {MAX_SHARDS:,}")
        if not 0 <= self.index < self.count:
            raise InputError(
                f"shard {self}: shards count from 0, so give 0/{self.count} to {self.count - 1}/{self.count}"
            )

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    @classmethod
    def parse(cls, shard: str | tuple[int, int] | None) -> Self:
        """From "I/N" or (I, N). None is the whole job."""
        if shard is None:
            return cls()
        text = "/".join(map(str, shard)) if isinstance(shard, tuple) else str(shard)
        match = re.fullmatch(r"\s*(\d{1,18})\s*/\s*(\d{1,18})\s*", text)
        if match is None:
            raise InputError(f"shard {shard!r}: write I/N, such as 0/4 for the first of four shards")
        return cls(int(match[1]), int(match[2]))

    def share(self, items: Sequence[tuple[str, int, int]]) -> list[range]:
        """This shard's parts of each item, given as (a unique key, number of parts, the size of each part).

        Every shard takes an equal number of an item's parts, and those left over go to the least loaded,
        the largest items first and then by their keys. No two loads then differ by more than one part, and
        items with like keys are dealt out in turn. The order of the items does not matter.
        """
        costs = [size for _, _, size in items]
        loads = [(0, shard) for shard in range(self.count)]
        shares = [range(0)] * len(items)
        for item in sorted(range(len(items)), key=lambda item: (-costs[item], items[item][0])):
            each, left_over = divmod(items[item][1], self.count)
            lightest = [heapq.heappop(loads) for _ in range(left_over)]
            start, extra = each * self.index, 0
            for load, shard in lightest:
                heapq.heappush(loads, (load + costs[item], shard))
                start += shard < self.index
                extra += shard == self.index
            shares[item] = range(start, start + each + extra)
        return shares
