"""A search file, the folder that it goes to, and the part of it that is wanted."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from momab_dist.errors import InputError
from momab_dist.paths import user_path
from momab_dist.search.budget import Restart
from momab_dist.search.file import read_search
from momab_dist.search.search import Search
from momab_dist.spec.choice import installed_revisions
from momab_dist.spec.digests import short
from momab_dist.spec.document import Source
from momab_dist.spec.revisions import builtin_version
from momab_dist.store.findings import Finding, newest_findings
from momab_dist.store.folder import Folder, Location
from momab_dist.store.labels import BareLabels
from momab_dist.store.plans import read_plans
from momab_dist.sweep.request import rerun_command
from momab_dist.sweep.shards import Shard


class Request:
    def __init__(
        self, source: Source, out: Location | None, shard: str | tuple[int, int] | None, cell: str | None
    ) -> None:
        self.shard = Shard.parse(shard)
        file = read_search(source)
        self.sweep = file.sweep
        self.every = {search.id: search for search in file.searches}
        name = file.sweep.document.stem or "search"
        if cell is not None and cell not in self.every:
            raise InputError(f"{name} has no search {cell!r}. Editing its settings or plug-in renames it")
        self.searches = [search for search in file.searches if cell in (None, search.id)]
        self.folder = Folder(Path("results", name) if out is None else out)
        self._file = None if isinstance(source, Mapping) else user_path(source).absolute()
        self.peers: dict[str, list[Search]] = defaultdict(list)
        """The searches of each study."""
        for search in file.searches:
            self.peers[search.study].append(search)

    def assigned(self) -> list[tuple[Search, Restart]]:
        """This shard's restarts."""
        series = [(search, sampler) for search in self.every.values() for sampler in search.restarts]
        items = []
        for search, sampler in series:
            restarts = search.restarts[sampler]
            seconds = len(restarts[0].trials) * search.seconds_per_trial(sampler)
            items.append((f"{search.id} {sampler}", len(restarts), seconds))
        wanted = set(self.searches)
        return [
            (search, search.restarts[sampler][number])
            for (search, sampler), share in zip(series, self.shard.share(items), strict=True)
            for number in share
            if search in wanted
        ]

    def fit_to_folder(self, stored: list[Finding]) -> None:
        """Add the version to labels that the folder holds from other revisions, and refuse a conflict.

        `stored` are all the folder's findings, superseded ones too.
        """
        newest, installed = newest_findings(stored), installed_revisions()
        self.check_labels(newest)
        bare = BareLabels(stored)
        bare.add_runs(self.folder, read_plans(self.folder, repair=False), installed)
        # Searches share choices and spaces, so each is chosen before any label changes.
        choices, spaces = set(), {}
        for search in self.every.values():
            for role, choice in search.choices.items():
                label = search.space.label if role == "space" else choice.label
                if choice.version is None and bare.has_other(role, label, choice.kind.name, installed):
                    search.renews.add(role)
                    if role == "space":
                        spaces[search.space] = builtin_version("regime", choice.kind.name, installed)
                    else:
                        choices.add(choice)
        for choice in choices:
            choice.add_version(installed)
        for space, version in spaces.items():
            space.label += f"@{short(version)}"
        self.check_labels(newest)

    def check_labels(self, stored: list[Finding]) -> None:
        """Refuse a label that already stands for other settings in one of the folder's cross tables."""
        families = {search.family for search in self.every.values()}
        taken = defaultdict(list)
        for found in stored:
            if found.family not in families:
                taken[found.study, found.algorithm].append(found)
        for search in self.searches:
            algorithm = search.cell.algorithm
            label = algorithm.label
            # Under other revisions, a built-in may have recorded the same settings in another way.
            if any(
                algorithm.version
                or found.family != search.family_with(algorithm.digests_at(found.revisions)[0])
                for found in taken[search.study, label]
            ):
                raise InputError(
                    f"algorithm: in {self.folder} the label {label!r} stands for other settings. "
                    "Choose another label, or give another folder with --out"
                )

    def command(self, search: str) -> str:
        return rerun_command("search", self._file, self.folder, self.shard, search)
