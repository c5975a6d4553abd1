"""`run_search`: finds the instance on which each algorithm has the most regret."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from momab_dist.config.component import installed_revisions
from momab_dist.config.document import Source
from momab_dist.config.revisions import builtin_version
from momab_dist.digests import short
from momab_dist.errors import InputError, RunError
from momab_dist.runner.command import NO_PROGRESS, PATIENCE, Command
from momab_dist.runner.pool import Done, Failed, Fault, Pool, Status, Stopped
from momab_dist.runner.progress import Meter
from momab_dist.runner.shards import Shard
from momab_dist.search.conclusion import Conclusion, finding_digest, renew_worst_case, write_worst_case
from momab_dist.search.evaluator import Stage
from momab_dist.search.file import read_search
from momab_dist.search.job import CrossScore, RunTrials, SearchJob, SelectAndScore, Task
from momab_dist.search.outcome import SearchOutcome
from momab_dist.search.records import TrialRecords, to_rows
from momab_dist.search.search import Restart, Search
from momab_dist.store import trials
from momab_dist.store.failures import forget_failures
from momab_dist.store.files import Writer
from momab_dist.store.findings import Finding, all_findings, newest_findings, read_findings, record_finding
from momab_dist.store.folder import Location
from momab_dist.store.labels import UnversionedLabels
from momab_dist.store.plans import read_plans
from momab_dist.text import counted, printable

FLUSH_SECONDS = 10.0
_SHARE_OF_TRIALS = 0.9  # of the progress bar; the conclusions have the rest


def run_search(
    file_or_dict: Source,
    out: Location | None = None,
    workers: int | None = None,
    address: str | None = None,
    shard: str | tuple[int, int] | None = None,
    *,
    cell: str | None = None,
    progress: bool = True,
) -> SearchOutcome:
    """Run the trials that `out` does not hold yet, and write each worst case there as a sweep file.

    Args:
        file_or_dict: A search file, or a dict with the same keys.
        out: A folder or an s3:// URL. By default, results/ and the file's stem.
        workers, address, progress: As for `run_sweep`.
        shard: "I/N" or (I, N): only part I, counting from 0, of the restarts. The last shard to end writes
            the worst cases.
        cell: Only the search with this digest.

    Raises:
        InputError: Before any work.
        RunError: If searches failed, once all the others are stored. Its `outcome.failures` lists them.
        KeyboardInterrupt: On Ctrl-C or SIGTERM, once the finished trials are stored.
    """
    command = _SearchCommand(file_or_dict, out, shard, cell)
    with command.started(workers, address, progress):
        command.compute()
    findings = [command.findings[search.id] for search in command.searches if search.id in command.findings]
    failures = tuple(command.failures.values())
    outcome = SearchOutcome(
        [command.folder], findings, findings, command.searches, command.computed, failures
    )
    command.raise_failures(
        outcome, f"{_searches(len(failures))} of {max(len(failures), len(command.searches)):,}"
    )
    return outcome


def _searches(count: int) -> str:
    return f"{count:,} {'search' if count == 1 else 'searches'}"


class _SearchCommand(Command):
    """A search file, the folder that it goes to, and the part of it that is wanted."""

    def __init__(
        self, source: Source, out: Location | None, shard: str | tuple[int, int] | None, cell: str | None
    ) -> None:
        part, (searches, sweep) = Shard.parse(shard), read_search(source)
        super().__init__("search", source, sweep, out, part)
        self.in_file = {search.id: search for search in searches}
        if cell is not None and cell not in self.in_file:
            raise InputError(
                f"{self.name} has no search {cell!r}. Editing its settings or plug-in renames it"
            )
        self.searches = [search for search in searches if cell in (None, search.id)]
        self.compared: dict[str, list[Search]] = defaultdict(list)
        """The searches of each study. They differ in their algorithm alone, and make one cross table."""
        for search in searches:
            self.compared[search.study].append(search)
        self.findings: dict[str, Finding] = {}
        self.computed = 0
        self._meter = Meter()
        self._best: dict[Search, float] = {}

    def compute(self) -> None:
        """Run the missing trials, and conclude every search whose trials are then all stored."""
        self._records = records = TrialRecords(self.folder, self.searches)
        stored = all_findings(self.folder)
        self._fit_to_folder(stored)
        self._keep_findings(newest_findings(stored))
        lacking = [
            (s, r, count) for s, r in self._assigned() if (count := records[s.id, r.sampler].missing(r))
        ]
        self._trials = sum(count for *_, count in lacking)
        if not (lacking or self._concludable()):
            self.announce(None, "every trial and worst case" if self.shard.count == 1 else "")
        else:
            work = f"{_searches(len(self.searches))}: {counted(self._trials, 'trial')} to run"
            self.announce(f"{work}, random search's included", "")
            self._writer = Writer(
                self.folder, trials.DIRECTORY, trials.encode_trials, flush_seconds=FLUSH_SECONDS
            )
            with (
                self.computing(
                    SearchJob,
                    self.sweep.cells,
                    self._seconds_left,
                    self._tick,
                    lambda: counted(self.computed, "trial"),
                ) as pool,
                self._writer,
            ):
                self._run_trials(pool, [(search, restart) for search, restart, _ in lacking])
                self._conclude(pool)
        resolved = {s.family for s in self.searches if s.id in self.findings.keys() - self.failures.keys()}
        forget_failures(self.folder, lambda failure: failure.family in resolved)

    def _assigned(self) -> list[tuple[Search, Restart]]:
        """This shard's restarts."""
        series = [(search, sampler) for search in self.in_file.values() for sampler in search.restarts]
        items = []
        for search, sampler in series:
            restarts = search.restarts[sampler]
            work = len(restarts[0].trials) * search.work_per_trial
            items.append((f"{sampler} {search.id}", len(restarts), work))
        wanted = set(self.searches)
        return [
            (search, search.restarts[sampler][number])
            for (search, sampler), share in zip(series, self.shard.share(items), strict=True)
            for number in share
            if search in wanted
        ]

    def _run_trials(self, pool: Pool[Any, Any], restarts: list[tuple[Search, Restart]]) -> None:
        def task(search: Search, restart: Restart) -> RunTrials:
            known = self._records[search.id, restart.sampler].known(restart)
            return RunTrials(search.id, search.problem, restart, known)

        tasks = (task(s, restart) for s, restart in restarts if s.id not in self.failures)
        for outcome in self._outcomes(pool, tasks):
            search, restart = self.in_file[outcome.task.search], outcome.task.restart
            if isinstance(outcome, Failed):
                self.fail(search, search.problem.runs(Stage.SEARCH), outcome.fault)
                continue
            rows, record = to_rows(search, restart, outcome.result), self._records[search.id, restart.sampler]
            self._writer.add(rows)
            record.add(rows)
            self.computed += rows.num_rows
            if restart.sampler == search.sampler and record.incumbents:
                self._best[search] = record.values[list(record.incumbents)].max()
            if record.missing(restart) and search.id not in self.failures:
                pool.submit(task(search, restart))
        if self.shard.count > 1:  # the shard that ends last sees every trial
            self._records.read()
            findings = read_findings(self.folder)
            self._check_labels(findings)
            self._keep_findings(findings)

    def _outcomes(
        self, pool: Pool[Any, Any], tasks: Iterable[Task]
    ) -> Iterator[Done[Any, Any] | Failed[Any]]:
        """Run the tasks. Those of a search that makes no progress wait until the others are done."""
        for pool.patience in PATIENCE:
            hung: set[Search] = set()
            waiting: list[Task] = []
            for event in pool.run(self._unless_hung(tasks, hung, waiting)):
                if not isinstance(event, Stopped):
                    yield event
                    continue
                if event.has_hung and (search := self._played_in(event.task)) not in hung:
                    hung.add(search)
                    self.report_hung(search, search.problem.runs(Stage.SEARCH), pool.patience)
                for task in self._unless_hung([event.task], hung, waiting):
                    pool.submit(task)
            self._writer.flush()
            tasks = waiting
        yield from (Failed(task, NO_PROGRESS) for task in tasks)

    def _unless_hung(self, tasks: Iterable[Task], hung: set[Search], waiting: list[Task]) -> Iterator[Task]:
        """The tasks, but for those of searches that have `hung` by then, which are added to `waiting`."""
        for task in tasks:
            search = self._played_in(task)
            if search in hung or (
                search.id in self.failures and self.failures[search.id].error == str(NO_PROGRESS)
            ):
                waiting.append(task)
            else:
                yield task

    def _played_in(self, task: Task) -> Search:
        """The search whose algorithm a task plays."""
        return self.in_file[task.other_search if isinstance(task, CrossScore) else task.search]

    def _seconds_left(self) -> float:
        return self._meter.seconds_left or 0.0

    def _concludable(self) -> list[Search]:
        """The searches that have all their trials, and no finding yet."""
        return [s for s in self.searches if s.id not in self.findings and self._records.is_complete(s)]

    def _conclude(self, pool: Pool[Any, Any]) -> None:
        """Select and score each worst case, play the other algorithms on it, and store the finding."""
        conclusions = {s.id: Conclusion(s, self.compared[s.study]) for s in self._concludable()}
        for outcome in self._outcomes(pool, self._selection_tasks(list(conclusions.values()))):
            task, conclusion = outcome.task, conclusions[outcome.task.search]
            search = conclusion.search
            if isinstance(outcome, Failed):
                failed = self._played_in(task)
                self.fail(failed, failed.problem.runs(Stage.SCORE), outcome.fault, rerun=search.id)
            if isinstance(task, CrossScore):
                conclusion.add_cross_score(
                    task.other_search, outcome.result if isinstance(outcome, Done) else None
                )
            elif isinstance(outcome, Done):
                for cross in conclusion.cross_tasks(outcome.result):
                    pool.submit(cross)
            if conclusion.is_ready:
                finding = conclusion.finding(self.sweep.text)
                self.findings[search.id] = finding = write_worst_case(
                    self.folder, search, finding, self.sweep
                )
                record_finding(self.folder, finding)

    def _selection_tasks(self, conclusions: list[Conclusion]) -> Iterator[SelectAndScore]:
        for conclusion in conclusions:
            try:
                yield conclusion.selection_task(self._records)
            except RunError as error:
                search = conclusion.search
                self.fail(search, search.problem.runs(Stage.SEARCH), Fault("RunError", str(error)))

    def _keep_findings(self, findings: list[Finding]) -> None:
        """Take over the stored findings that came from the same trials and the same other algorithms."""
        stored = {finding.digest: finding for finding in findings}
        for search in self.searches:
            if finding := stored.get(finding_digest(search, self.compared[search.study])):
                self.findings[search.id] = renew_worst_case(self.folder, search, finding, self.sweep)

    def _tick(self, status: Status) -> None:
        self._writer.check()
        done = self.computed + status.underway
        explored = min(1, done / self._trials) if self._trials else 1
        concluded = len(self.findings) / len(self.searches)
        detail = f"{done:,} of {counted(self._trials, 'trial')}" if explored < 1 else "confirming"
        if done:
            self._meter.note(time.monotonic(), explored)
        if self._best:
            latest = list(self._best.items())[-3:]
            detail += "; best so far: " + ", ".join(f"{s.cell.algorithm.label} {v:,.1f}" for s, v in latest)
        elif self._trials and not done:
            detail = "compiling"
        self.display.show(_SHARE_OF_TRIALS * explored + (1 - _SHARE_OF_TRIALS) * concluded, printable(detail))

    def _fit_to_folder(self, stored: list[Finding]) -> None:
        """Add the version to labels that the folder holds from other revisions, and refuse a conflict.

        `stored` are all the folder's findings, superseded ones too.
        """
        newest, installed = newest_findings(stored), installed_revisions()
        self._check_labels(newest)
        bare = UnversionedLabels(stored)
        bare.add_runs(self.folder, read_plans(self.folder), installed)
        # Searches share components and spaces, so all are looked at before any label changes.
        components, spaces = set(), {}
        for search in self.in_file.values():
            for role, component in search.components.items():
                label = search.space.label if role == "space" else component.label
                if component.version is None and bare.has_other(role, label, component.type.name, installed):
                    search.versioned_roles.add(role)
                    if role == "space":
                        spaces[search.space] = builtin_version("regime", component.type.name, installed)
                    else:
                        components.add(component)
        for component in components:
            component.add_version(installed)
        for space, version in spaces.items():
            space.label += f"@{short(version)}"
        self._check_labels(newest)

    def _check_labels(self, stored: list[Finding]) -> None:
        """Refuse a label that already stands for other settings in one of the folder's cross tables."""
        families = {search.family for search in self.in_file.values()}
        taken = defaultdict(list)
        for found in stored:
            if found.family not in families:
                taken[found.study, found.algorithm].append(found)
        for search in self.searches:
            algorithm = search.cell.algorithm
            # Under other revisions, a built-in may have recorded the same settings in another way.
            if any(
                algorithm.version
                or found.family != search.family_with(algorithm.digests_at(found.revisions)[0])
                for found in taken[search.study, algorithm.label]
            ):
                raise InputError(
                    f"algorithm: in {self.folder} the label {algorithm.label!r} stands for other settings. "
                    "Choose another label, or give another folder with --out"
                )
