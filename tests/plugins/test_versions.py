"""A version covers all that a plug-in's code is built from, and nothing else. The machine code follows it."""

import importlib
import os
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest

from momab_dist import InputError, load, replay, run_sweep, simulate
from momab_dist.config.cell import Restorer
from momab_dist.config.sweep import read_sweep
from momab_dist.lanes.jit import cache
from tests.config.support import BASE, cell, write

SIZE = {"K": 3, "D": 1, "T": 9}
LOYAL = """
from momab_dist import Policy
{top}

class Loyal(Policy, name="loyal", compile={compile}):
    def choose(self, run):
        return {arm}
"""


def loyal(top, arm, compile=True):
    """The text of a policy that always pulls `arm`."""
    return LOYAL.format(top=dedent(top), arm=arm, compile=compile)


def in_notebook(source):
    scope = {"__name__": "__main__"}
    exec(source.replace(', name="loyal"', ""), scope)
    return scope


def played(policy, **options):
    """The arm that it pulled, and its cell."""
    row = simulate(policy, "stochastic", **SIZE, replicates=1, **options).iloc[0]
    return row["pulls"].argmax(), row["cell"]


@pytest.fixture
def importable(tmp_path, monkeypatch):
    """Writes and imports a module in a folder on the search path."""
    names = []

    def make(folder, name, source):
        write(tmp_path / folder / f"{name}.py", source)
        monkeypatch.syspath_prepend(tmp_path / folder)
        names.append(name)
        return importlib.import_module(name)

    yield make
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("compile", [True, False])
@pytest.mark.parametrize("decorator", ["", "@numba.njit", "@numba.njit('int64()')"])
def test_a_notebook_runs_the_present_value_of_a_module_s_global(importable, decorator, compile):
    helpers = importable(
        "code", "helpers", f"import numba\nARM = 1\n{decorator}\ndef pick():\n    return ARM"
    )
    policy = in_notebook(loyal("import helpers", "helpers.pick()", compile))["Loyal"]
    first = played(policy)
    helpers.ARM = 2
    second = played(policy)
    helpers.ARM = 1
    assert (first[0], second[0]) == (1, 2)
    assert second[1] != first[1]
    assert played(policy) == first


def test_a_notebook_runs_the_present_content_of_an_array_in_a_closure():
    top = """
        import numpy as np
        def reader(table):
            return lambda: table[0]
        TABLE = np.ones(200_000, int)
        pick = reader(TABLE)
    """
    scope = in_notebook(loyal(top, "pick()"))
    first = played(scope["Loyal"])
    scope["TABLE"][0] = 2
    second = played(scope["Loyal"])
    assert (first[0], second[0]) == (1, 2)
    assert first[1] != second[1]


def test_a_value_read_at_import_makes_a_new_cell(tmp_path):
    top = "from pathlib import Path\nARM = int(Path(__file__).with_name('arm.txt').read_text())"
    grid = SIZE | {
        "regime": "stochastic",
        "algorithm": "loyal",
        "plugins": write(tmp_path / "p.py", loyal(top, "ARM")),
    }
    for arm, replicates in [(1, 2), (2, 4)]:
        (tmp_path / "arm.txt").write_text(str(arm))
        run_sweep(grid | {"replicates": replicates}, out=tmp_path / "out", workers=0, progress=False)
    runs = load(tmp_path / "out", superseded=True).runs
    arms = runs.groupby("cell")["pulls"].agg(lambda pulls: [row.argmax() for row in pulls])
    assert sorted(arms) == [[1, 1], [2, 2, 2, 2]]


def test_a_process_that_reads_another_value_refuses_the_cell(tmp_path, monkeypatch):
    file = write(tmp_path / "p.py", loyal("import os\nARM = int(os.environ['ARM'])", "ARM"))
    monkeypatch.setenv("ARM", "1")
    sweep = read_sweep(BASE | {"algorithm": "loyal", "plugins": file})
    monkeypatch.setenv("ARM", "2")
    with pytest.raises(InputError, match="is not the same code here"):
        Restorer(sweep.blobs, tmp_path / "another machine").cell(sweep.cells[0].spec)


def test_cached_machine_code_follows_an_upgraded_package_but_not_a_comment(tmp_path):
    script = """
        import numba.core.event
        from momab_dist import simulate
        with numba.core.event.install_recorder("numba:compile") as compiled:
            row = simulate("loyal", "stochastic", K=3, D=1, T=9, replicates=1, plugins="p.py").iloc[0]
        print(row["pulls"].argmax(), row["cell"], bool(compiled.buffer))
    """
    package = """
        import numba
        from lab.constants import ARM

        @numba.njit(cache=True)
        def pick():
            return ARM
    """
    library = tmp_path / "site-packages"

    def play(arm, comment):
        write(library / "lab/constants.py", f"ARM = {arm}")
        write(
            library / "lab/__init__.py",
            package,
        )
        write(tmp_path / "p.py", loyal(f"import lab\n{comment}", "lab.pick()"))
        command = [sys.executable, "-B", "-c", dedent(script)]
        environment = os.environ | {"PYTHONPATH": str(library)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    first, commented, upgraded = play(1, ""), play(1, "# a remark"), play(2, "")
    assert commented == ["1", first[1], "False"]
    assert upgraded[0] == "2"
    assert upgraded[1] != first[1]


PLUGIN = '''
import functools
import logging
import numpy as np
import pandas as pd
from pydantic import Field
from scipy.stats import norm
from momab_dist import Policy, State

log = logging.getLogger(__name__)
WIDTH, UNUSED, WORDS = 2.0, 1, {"a", "b", "c"}
sums = "a global with an attribute's name"

PRICES = pd.DataFrame({"w": [1.0]}, pd.to_datetime(["2020-01-01"]))

class Scaled:
    def __init__(self, function, by):
        functools.update_wrapper(self, function)
        self.by = by

    def __call__(self, n):
        return self.by * self.__wrapped__(n) * PRICES.loc["2020-01-01", "w"]

def plain(n, power=0.5):
    return WIDTH / n**power

bonus = Scaled(plain, 1.5)

class Mine(Policy, name="mine", opening=1, compile=False):
    """About it."""

    c: float = Field(1, description="About c.")
    seen = State("K")
    _offset: float = 0.25

    def choose(self, run):
        log.debug(WORDS)
        return np.argmax(run.sums + self.c * bonus(run.pulls) * norm.ppf(0.9) + self._offset)

class Other(Policy, name="other"):
    def choose(self, run):
        return 0
'''
SAME = [
    ("import logging", "# A comment\n\nimport logging"),
    ("About it.", "More about it."),
    ("About c.", "More about c."),
    ("    return WIDTH", '    """A docstring."""\n    # and a comment\n    return WIDTH'),
    ("def plain(n,", "def plain(n: float,"),
    ("return 0", "return 1"),
    ("2.0, 1,", "2.0, 5,"),
    ("a global with", "another global with"),
]
OTHER = [
    ("2.0, 1,", "3.0, 1,"),
    ("plain, 1.5", "plain, 2.5"),
    ("[1.0]", "[2.0]"),
    ("power=0.5", "power=0.4"),
    ("Field(1,", "Field(2,"),
    ("opening=1", "opening=2"),
    ('State("K")', 'State("K", fill=1)'),
    ("= 0.25", "= 0.5"),
    ("import norm", "import cauchy as norm"),
    ("np.argmax", "np.argmin"),
    ('"b", ', ""),
]


@pytest.mark.parametrize("where", ["file", "notebook"])
def test_only_an_edit_that_can_change_a_run_makes_a_new_cell(tmp_path, where):
    def digest(old="", new=""):
        assert old in PLUGIN
        source = PLUGIN.replace(old, new)
        if where == "file":
            return cell(algorithm="mine", plugins=write(tmp_path / "p.py", source)).id
        return cell(
            algorithm=in_notebook(source.replace('name="mine", ', "").replace(', name="other"', ""))["Mine"]
        ).id

    original = digest()
    assert [edit for edit in SAME if digest(*edit) != original] == []
    assert len({original, *(digest(*edit) for edit in OTHER)}) == 1 + len(OTHER)


def test_a_version_is_the_same_in_every_process(tmp_path):
    file = write(tmp_path / "p.py", PLUGIN)
    script = f"from tests.config.support import cell; print(cell(algorithm='mine', plugins={str(file)!r}).id)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == cell(algorithm="mine", plugins=file).id


def test_a_policy_from_an_installed_package_runs_on_workers_and_is_replayed(
    importable, tmp_path, monkeypatch
):
    source = loyal("def pick():\n    return 2", "pick()").replace('"loyal"', '"shelved"')
    importable("site-packages", "shelf", source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    plugin = write(tmp_path / "p.py", "from shelf import Loyal")
    grid = SIZE | {"regime": "stochastic", "algorithm": "shelved", "replicates": 2, "plugins": plugin}
    outcome = run_sweep(grid, out=tmp_path / "out", workers=1, progress=False)
    assert [pulls.tolist() for pulls in load(outcome).runs["pulls"]] == [[0, 0, 9]] * 2
    assert set(replay(outcome.out, outcome.cells[0], 0)["arm"]) == {2}


def test_playing_a_class_does_not_change_its_version():
    policy = in_notebook(PLUGIN.replace('name="mine", ', "").replace(', name="other"', ""))["Mine"]
    assert played(policy)[1] == played(policy)[1]


def test_a_module_may_be_given_another_name(importable):
    importable("code", "helpers", "ARM = 2")
    source = loyal("import helpers", "other.ARM").replace(
        "        return", "        other = helpers\n        return"
    )
    assert played(in_notebook(source)["Loyal"])[0] == 2


def test_the_engine_s_own_cache_is_not_taken_for_a_data_file(tmp_path):
    write(tmp_path / "p.py", loyal("", "0", compile=False))
    script = "from momab_dist import simulate; simulate('loyal', 'stochastic', K=2, D=1, T=3, replicates=1, "
    script += "plugins='p.py')"
    shutil.copytree(cache.folder(), tmp_path / "elsewhere/kernels")
    environment = os.environ | {"MOMAB_CACHE": str(tmp_path / "elsewhere")}
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment).returncode == 0
