"""Playing runs that stop at very different times, without keeping most lanes waiting for the slowest.

When half of a turn's runs have stopped and the rest have gone on for as long again, the turn ends, and the
rest are put off. A later pass plays them again from their first round, beside other such runs. A run does not
depend on its neighbours, so that changes no row.
"""

import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from momab_dist.engine.block import Block
from momab_dist.engine.record import Columns
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.stepping import Simulation, blocks, joined, width_for
from momab_dist.lanes.jit.widths import NARROW, WIDE

_OWN_STATE = "passes"


class Passes:
    """Plays runs in as many passes as they need. To a `Simulation` it is a block with a single turn.

    A run's place is its position in `replicates`. The arguments are as for `Block`.
    """

    has_users_code = False  # which only decides the length of a step, and the passes choose their own

    def __init__(
        self, setup: ResolvedSetup, replicates: Sequence[int], instances: Sequence[int] = ()
    ) -> None:
        self.setup, self.replicates, self._instances = setup, replicates, instances
        self.played = 0
        """The mean of the runs' rounds, in which a run that is over counts as T. It never falls."""
        self._finished: list[Columns] = []
        self._begin_pass(list(range(len(replicates))), [])

    @property
    def position(self) -> int:
        return self._pass.block.position

    @property
    def width(self) -> int:
        return self._pass.block.width

    def step(self, rounds: int) -> int:
        """Play for about a tenth of a second, whatever `rounds` is."""
        first, T = self._pass.finished, self.setup.T
        self._pass.step()
        block = self._pass.block
        assert isinstance(block, Block)
        under_way = len(block.replicates) * block.played if block.played < T else 0
        if not under_way:
            self._put_off += [self._places[first + lane] for lane in block.lanes_put_off()]
        left = len(self._places) - self._pass.finished + len(self._put_off)
        self.played = max(self.played, T + (under_way - left * T) // len(self.replicates))
        if self._pass.finished == len(self._places):
            self._collect()
            if self._put_off:
                self._begin_pass(self._put_off, [])
        return 0

    def next_turn(self) -> bool:
        return False

    def columns(self) -> Columns:
        columns = joined(self._finished)
        order = np.argsort(columns.pop("place"))
        return {name: values[order] for name, values in columns.items()}

    def snapshot(self, most_bytes: int) -> dict[str, bytes]:
        """The state of the turn under way, the rows of the finished runs, and the places of the others."""
        self._collect()
        block, file = self._pass.block, io.BytesIO()
        is_under_way = 0 < block.played < self.setup.T
        progress = {
            "places": self._places[self._pass.finished :],
            "put_off": self._put_off,
            "counts": [self.played, len(block.replicates) * is_under_way, block.width],
        }
        rows = joined(self._finished) if self._finished else {}
        np.savez(file, allow_pickle=False, **progress, **{f"rows.{name}": rows[name] for name in rows})
        return (block.snapshot(most_bytes) if is_under_way else {}) | {_OWN_STATE: file.getvalue()}

    def restore(self, snapshot: Mapping[str, bytes]) -> None:
        saved = np.load(io.BytesIO(snapshot[_OWN_STATE]))
        rows = {name.removeprefix("rows."): saved[name] for name in saved if name.startswith("rows.")}
        self._finished, places = [rows] if rows else [], saved["places"].tolist()
        self.played, count, width = saved["counts"].tolist()
        under_way = []
        if count:
            replicates, instances = self._runs_at(places[:count])
            under_way.append(Block(self.setup, replicates, width, instances))
            under_way[0].restore(snapshot)
        self._begin_pass(places, saved["put_off"].tolist(), under_way)

    def _begin_pass(self, places: list[int], put_off: list[int], under_way: Sequence[Block] = ()) -> None:
        """Play the runs at these `places`, of which the first may be `under_way`."""
        self._places, self._put_off, self._collected = places, put_off, 0
        later = places[sum(len(block.replicates) for block in under_way) :]
        self._pass = Simulation(
            self._putting_off(chain(under_way, blocks(self.setup, *self._runs_at(later))))
        )

    def _putting_off(self, pass_blocks: Iterator[Block]) -> Iterator[Block]:
        """Putting runs off pays only if they can join those of another turn, or go into a narrower block."""
        for block in pass_blocks:
            if len(self._places) > WIDE or self._put_off:
                block.put_off_at(block.width // 2)
            elif width_for(self.setup, NARROW) < block.width:
                block.put_off_at(NARROW)
            yield block

    def _runs_at(self, places: list[int]) -> tuple[list[int], list[int]]:
        """Their replicates, and their instances if any were given."""
        instances = [self._instances[place] for place in places] if self._instances else []
        return [self.replicates[place] for place in places], instances

    def _collect(self) -> None:
        """Take the rows of this pass's runs that have finished, and were not put off."""
        if places := self._places[self._collected : self._pass.finished]:
            columns = self._pass.take_runs().columns | {"place": np.array(places)}
            is_kept = ~np.isin(places, self._put_off)
            self._finished.append({name: values[is_kept] for name, values in columns.items()})
            self._collected = self._pass.finished
