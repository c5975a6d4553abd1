"""Feeds a pool with a request's tasks, and stores what comes back."""

from collections.abc import Iterator
from typing import Any

from momab_dist.errors import InputError, RunError
from momab_dist.search.arena import Stage
from momab_dist.search.budget import Restart
from momab_dist.search.conclusion import Conclusion, finding_digest, write_worst_case
from momab_dist.search.job import Compile, Cross, Explore, Judge, Task
from momab_dist.search.ledger import Ledger, to_rows
from momab_dist.search.request import Request
from momab_dist.search.search import Search
from momab_dist.store.failures import Failure, record_failure
from momab_dist.store.findings import Finding, all_findings, newest_findings, read_findings, record_finding
from momab_dist.store.writer import Writer
from momab_dist.sweep.pool import Done, Failed, Fault, Pool, Status
from momab_dist.sweep.progress import Display
from momab_dist.text import counted, printable

_SHARE_OF_TRIALS = 0.9  # of the bar; the conclusions have the rest


class Session:
    def __init__(self, request: Request, writer: Writer, display: Display) -> None:
        self._request, self._writer, self._display = request, writer, display
        self._ledger = ledger = Ledger(request.folder, request.searches)
        self.findings: dict[str, Finding] = {}
        self.failures: dict[str, Failure] = {}
        self.computed = 0
        self._best: dict[Search, float] = {}
        stored = all_findings(request.folder)
        request.fit_to_folder(stored)
        self._take_findings(newest_findings(stored))
        lacking = ((s, r, ledger[s.id, r.sampler].missing(r)) for s, r in request.assigned())
        self._lacking = [(search, restart, count) for search, restart, count in lacking if count]
        self.trials = sum(count for *_, count in self._lacking)
        """To compute."""
        self.seconds = sum(count * search.seconds_per_trial(r.sampler) for search, r, count in self._lacking)

    def concludable(self) -> list[Search]:
        return [
            search
            for search in self._request.searches
            if search.id not in self.findings and self._ledger.is_complete(search)
        ]

    def run(self, pool: Pool[Task, Any]) -> None:
        self._refuse_broken_plugins(pool)
        self._explore(pool)
        self._writer.flush()
        if self._request.shard.count > 1:  # the shard that ends last sees every trial
            self._ledger.read()
            findings = read_findings(self._request.folder)
            self._request.check_labels(findings)
            self._take_findings(findings)
        self._conclude(pool)

    def tick(self, status: Status) -> None:
        self._writer.check()
        done = self.computed + status.underway
        explored = min(1, done / self.trials) if self.trials else 1
        concluded = len(self.findings) / len(self._request.searches)
        stage = f"{done:,} of {counted(self.trials, 'trial')}" if explored < 1 else "confirming"
        best = ", ".join(f"{s.cell.algorithm.label} {value:,.1f}" for s, value in [*self._best.items()][-3:])
        detail = (
            f"{stage}; best so far: {best}" if best else stage if done or not self.trials else "compiling"
        )
        self._display.show(
            _SHARE_OF_TRIALS * explored + (1 - _SHARE_OF_TRIALS) * concluded, printable(detail)
        )

    def _take_findings(self, findings: list[Finding]) -> None:
        """Take those that still stand."""
        request = self._request
        stored = {finding.digest: finding for finding in findings}
        for search in request.searches:
            if finding := stored.get(finding_digest(search, request.peers[search.study])):
                self.findings[search.id] = finding
                write_worst_case(request.folder, search, finding, request.sweep)

    def _refuse_broken_plugins(self, pool: Pool[Task, Any]) -> None:
        """A plug-in that does not compile is bad input. Whatever else goes wrong is left to its searches."""
        users = {}
        for search in self._request.every.values():
            kinds = (search.cell.adversary.kind, *(cell.algorithm.kind for cell in search.cells))
            if any(kind.source for kind in kinds):
                users[tuple(kind.cls for kind in kinds)] = Compile(search.id, search.problem)
        for outcome in pool.run(users.values()):
            if isinstance(outcome, Failed) and outcome.fault.kind == InputError.__name__:
                raise InputError(outcome.fault.message)

    def _explore(self, pool: Pool[Task, Any]) -> None:
        tasks = (self._task(search, r) for search, r, _ in self._lacking if search.id not in self.failures)
        for outcome in pool.run(tasks):
            task = outcome.task
            assert isinstance(task, Explore)
            search, restart = self._request.every[task.search], task.restart
            if isinstance(outcome, Failed):
                self._fail(search, search, Stage.SEARCH, outcome.fault)
                continue
            rows, record = to_rows(search, restart, outcome.result), self._ledger[search.id, restart.sampler]
            self._writer.add(rows)
            record.add(rows)
            self.computed += rows.num_rows
            if restart.sampler == search.sampler and record.leaders:
                self._best[search] = record.values[list(record.leaders)].max()
            if record.missing(restart) and search.id not in self.failures:
                pool.submit(self._task(search, restart))

    def _task(self, search: Search, restart: Restart) -> Explore:
        return Explore(
            search.id, search.problem, restart, self._ledger[search.id, restart.sampler].known(restart)
        )

    def _conclude(self, pool: Pool[Task, Any]) -> None:
        request = self._request
        open_ = {search.id: Conclusion(search, request.peers[search.study]) for search in self.concludable()}
        for outcome in pool.run(self._judgements(list(open_.values()))):
            task, conclusion = outcome.task, open_[outcome.task.search]
            search = conclusion.search
            if isinstance(outcome, Failed):
                culprit = request.every[task.guest] if isinstance(task, Cross) else search
                self._fail(culprit, search, Stage.SCORE, outcome.fault)
            if isinstance(task, Cross):
                conclusion.crossed(task.guest, outcome.result if isinstance(outcome, Done) else None)
            elif isinstance(outcome, Done):
                for cross in conclusion.judged(outcome.result):
                    pool.submit(cross)
            if conclusion.is_ready:
                self.findings[search.id] = finding = conclusion.finding(request.sweep.text)
                write_worst_case(request.folder, search, finding, request.sweep)
                record_finding(request.folder, finding)

    def _judgements(self, conclusions: list[Conclusion]) -> Iterator[Judge]:
        for conclusion in conclusions:
            try:
                yield conclusion.judge(self._ledger)
            except RunError as error:
                self._fail(conclusion.search, conclusion.search, Stage.SEARCH, Fault("RunError", str(error)))

    def _fail(self, culprit: Search, during: Search, stage: Stage, fault: Fault) -> None:
        if culprit.id not in self.failures:
            runs, command = culprit.problem.runs(stage), self._request.command(during.id)
            self.failures[culprit.id] = failure = Failure(
                culprit.id,
                culprit.family,
                str(culprit),
                runs[0],
                runs[-1],
                str(fault),
                fault.traceback,
                command,
            )
            record_failure(self._request.folder, failure)
            self._display.say(f"failed: {culprit}")
