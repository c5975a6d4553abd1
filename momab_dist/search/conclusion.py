"""From a search's stored trials to its finding and its worst-case file."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from momab_dist.components.rewards import phase_ends
from momab_dist.errors import RunError
from momab_dist.search import worst_case
from momab_dist.search.bounds import bound_on_space
from momab_dist.search.job import Cross, Judge, Verdict
from momab_dist.search.ledger import Ledger
from momab_dist.search.search import Search
from momab_dist.spec.cell import Cell
from momab_dist.spec.choice import installed_revisions
from momab_dist.spec.digests import canonical, digest
from momab_dist.spec.sweep import Sweep
from momab_dist.store.findings import Estimate, Finding
from momab_dist.store.folder import Folder
from momab_dist.store.plans import installed_versions
from momab_dist.store.trials import BASELINE

_TRIALS_PER_SIMPLIFICATION = 30
_SIMPLIFICATIONS = (40, 400)


def finding_digest(search: Search, peers: Sequence[Search]) -> str:
    """`peers` are the searches of its study, itself among them."""
    return digest(canonical([search.id, search.goal, search.trials, [(p.id, str(p)) for p in peers]]))


class Conclusion:
    """Gathers the verdict, and then the other algorithms' scores on the winner."""

    def __init__(self, search: Search, peers: Sequence[Search]) -> None:
        self.search, self._peers = search, peers
        self._cross: dict[str, Estimate | None] = {}

    def judge(self, ledger: Ledger) -> Judge:
        search = self.search
        own, random = (ledger[search.id, s].finalists(search.restarts[s]) for s in (search.sampler, BASELINE))
        if search.space.start is not None:
            own = [*own, search.space.start]
        if not (own or random):
            raise RunError("no trial kept to `min_gap` beside the fixed arms. Lower it, or raise `trials`")
        attempts = int(np.clip(search.trials // _TRIALS_PER_SIMPLIFICATION, *_SIMPLIFICATIONS))
        return Judge(search.id, search.problem, own, random, attempts)

    def judged(self, verdict: Verdict) -> list[Cross]:
        self._verdict, self._cross[self.search.id] = verdict, verdict.own
        return [
            Cross(self.search.id, replace(peer.problem, cells=(peer.cell.spec,)), peer.id, verdict.winner)
            for peer in self._peers
            if peer is not self.search
        ]

    def crossed(self, guest: str, estimate: Estimate | None) -> None:
        """None if the guest failed."""
        self._cross[guest] = estimate

    @property
    def is_ready(self) -> bool:
        return len(self._cross) == len(self._peers)

    def finding(self, text: str) -> Finding:
        search, cell, winner = self.search, self.search.cell, self._verdict.winner
        scored = {peer: estimate for peer in self._peers if (estimate := self._cross[peer.id])}
        regime = cell.setup().regime.replace(**winner.regime)
        means, breaks = _spelled_out(regime, cell)
        return Finding(
            search=search.id,
            family=search.family,
            study=search.study,
            position=search.position,
            K=cell.K,
            D=cell.D,
            T=cell.T,
            algorithm=cell.algorithm.label,
            adversary=cell.adversary.label,
            space=search.space.label,
            objective=search.goal,
            sampler=search.sampler,
            seed=cell.seed,
            trials=search.trials,
            score=self._verdict.score,
            random=self._verdict.random,
            bound=bound_on_space(search),
            means=means,
            breaks=breaks,
            attack=winner.adversary,
            parameters=[dimension.name for dimension in search.space.dimensions],
            statistic=str(search.objective),
            cross={peer.cell.algorithm.label: estimate for peer, estimate in scored.items()},
            file=worst_case.file_name(search),
            text=text,
            versions=installed_versions() | {"optuna": version("optuna")},
            guests={peer.cell.algorithm.label: peer.id for peer in scored if peer is not search},
            digest=finding_digest(search, list(scored)),
            revisions=installed_revisions(),
            builtins={role: c.kind.name for role, c in search.choices.items() if c.version is None},
        )


def _spelled_out(regime: Any, cell: Cell) -> tuple[list[Any], list[float]]:
    """The means and breaks with which the regime can be written, or none if it must stay as it was given."""
    if not regime.is_builtin() or regime.name not in ("stochastic", "adversarial") or regime.normalize:
        return [], []
    instance = regime.build(cell.K, cell.D, cell.T, cell.seed)
    if regime.means is None:
        if regime.stream() or getattr(regime, "file", None):  # an instance's number also picks its noise
            return [], []
        ends = instance.ends[:-1]
        breaks = ends / cell.T
        is_exact = phase_ends(breaks.tolist(), cell.T)[:-1] == ends
        return instance.means.tolist(), np.where(is_exact, breaks, (ends + 0.5) / cell.T).tolist()
    means = np.reshape(regime.means, (-1, cell.K, cell.D))
    breaks = getattr(regime, "breaks", None) or np.arange(1, len(means)) / len(means)
    return means.tolist(), list(map(float, breaks))


def write_worst_case(folder: Folder, search: Search, finding: Finding, sweep: Sweep) -> None:
    """Write whichever of its files are missing or differ."""
    for name, content in worst_case.files(search, finding, sweep.blobs).items():
        if not folder.exists(name) or folder.read(name).to_pybytes() != content:
            folder.write(name, content)
