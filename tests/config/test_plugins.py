"""Loading, versioning and shipping. The plug-ins here are regimes, which need no compiling."""

import inspect
import json
import pickle
import re
import subprocess
import sys
import traceback

import numpy as np
import pytest

from momab_dist.config.cell import Restorer
from momab_dist.config.sweep import read_sweep
from momab_dist.errors import InputError
from tests.config.support import BASE, cell, refusal, sweep_file, write

PLUGIN = """\
import numpy as np
from momab_dist import Regime, Schedule
{top}

class Flat(Regime, name="flat"):
    scale: float = 1.0

    def rewards(self, K, D, T, rng):
        {inner}
        return Schedule(np.full((K, D), self.scale * {level}))
"""


def plugin(folder, level="0.25", top="", inner="pass", path="flat.py"):
    write(folder / path, PLUGIN.format(level=level, top=top, inner=inner))
    return sweep_file(folder, regime="flat", plugins=path)


def level(found):
    return found.regime.component.build(3, 2, 100, 0).means[0, 0, 0]


def test_parameters_sweep_and_labels_carry_a_version(tmp_path):
    plugin(tmp_path)
    sweep = read_sweep(sweep_file(tmp_path, regime="{name: flat, scale: [1, 2]}", plugins="[flat.py]"))
    assert [level(c) for c in sweep.cells] == [0.25, 0.5]
    assert re.fullmatch(r"flat@(\w{8}) flat\(scale=2\)@\1", " ".join(c.regime.label for c in sweep.cells))
    assert sweep.in_process == ()


@pytest.mark.parametrize(
    ("top", "inner", "expression", "edited", "others"),
    [
        ("import tools", "pass", "tools.X", "tools.py", {}),
        ("from . import tools", "pass", "tools.X", "tools.py", {}),
        ("", "from tools import X", "X", "tools.py", {}),
        ("from tools import *", "pass", "X", "deeper.py", {"tools.py": "from deeper import X"}),
        ("import kit.parts.a", "pass", "kit.parts.a.X", "kit/parts/a.py", {}),
        ("import kit.a as a", "pass", "a.X", "kit/a.py", {}),
        ("from kit import X", "pass", "X", "kit/a.py", {"kit/__init__.py": "from .a import X"}),
        ("from kit.p import b", "pass", "b.X", "kit/a.py", {"kit/p/b.py": "from ..a import X"}),
        (
            "import sys, os; sys.path.insert(0, os.path.dirname(__file__) + '/lib'); import shelved",
            "pass",
            "shelved.X",
            "lib/shelved.py",
            {},
        ),
    ],
)
def test_editing_a_local_module_gives_a_new_cell_and_new_code(
    tmp_path, monkeypatch, top, inner, expression, edited, others
):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    file = plugin(tmp_path, expression, top, inner)
    for name, text in others.items():
        write(tmp_path / name, text)
    write(tmp_path / edited, "X = 0.25")
    (old,) = read_sweep(file).cells
    assert read_sweep(file).cells[0].id == old.id
    write(tmp_path / edited, "X = 0.75")
    (new,) = read_sweep(file).cells
    assert (level(old), level(new)) == (0.25, 0.75)
    assert (new.id != old.id, new.family == old.family) == (True, True)


def test_the_version_ignores_the_folder_line_ends_and_files_not_imported(tmp_path):
    (first,) = read_sweep(plugin(tmp_path / "a")).cells
    file = plugin(tmp_path / "b")
    source = tmp_path / "b/flat.py"
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    write(tmp_path / "b/unrelated.py", "1 / 0")
    write(tmp_path / "b/numpy/notes.txt", "a folder that is no package")
    (second,) = read_sweep(file).cells
    assert second.spec == first.spec
    assert inspect.getfile(type(second.regime.component)) == str(source)


def test_a_plugin_in_a_subfolder_imports_from_the_sweeps_folder(tmp_path):
    write(tmp_path / "common.py", "X = 0.5")
    assert (
        level(read_sweep(plugin(tmp_path, "X", "from common import X", path="sub/flat.py")).cells[0]) == 0.5
    )


@pytest.mark.parametrize(
    ("folder", "beside", "is_local"),
    [
        ("code", "notes.txt", True),
        ("lib/site-packages", "notes.txt", False),
        ("target", "shelf-1.0.dist-info/RECORD", False),
        ("built", "shelf/fast.so", False),
    ],
)
def test_only_the_users_own_part_of_the_search_path_travels(tmp_path, monkeypatch, folder, beside, is_local):
    write(tmp_path / folder / "shelf/__init__.py", "X = 0.5  # from the shelf")
    write(tmp_path / folder / beside, "")
    monkeypatch.syspath_prepend(tmp_path / folder)
    sweep = read_sweep(plugin(tmp_path / "home", "X", "from shelf import X"))
    sys.modules.pop("shelf", None)
    (blob,) = sweep.blobs.values()
    assert (level(sweep.cells[0]), b"from the shelf" in blob) == (0.5, is_local)


def test_another_process_needs_only_the_spec_and_the_blobs(tmp_path):
    write(tmp_path / "home/tools.py", "X = 0.125")
    sweep = read_sweep(plugin(tmp_path / "home", "X", inner="from tools import X"))
    (tmp_path / "home").rename(tmp_path / "elsewhere")
    script = (
        "import json, pickle, sys; from momab_dist.config.cell import Restorer\n"
        "spec, blobs = pickle.load(sys.stdin.buffer); cell = Restorer(blobs).cell(spec)\n"
        "print(json.dumps([cell.id, cell.regime.component.build(3, 2, 100, 0).means.max()]))"
    )
    sent = pickle.dumps((sweep.cells[0].spec, sweep.blobs))
    printed = subprocess.run(
        [sys.executable, "-c", script], input=sent, capture_output=True, check=True
    ).stdout
    assert json.loads(printed) == [sweep.cells[0].id, 0.125]


def test_a_traceback_quotes_the_code_that_ran(tmp_path):
    sweep = read_sweep(plugin(tmp_path, inner="1 / 0  # the old line"))
    read_sweep(plugin(tmp_path, inner="pass  # the new line"))
    with pytest.raises(ZeroDivisionError) as caught:
        level(Restorer(sweep.blobs, tmp_path).cell(sweep.cells[0].spec))
    frame = traceback.extract_tb(caught.tb)[-1]
    assert (frame.filename, frame.lineno, frame.line) == (
        str(tmp_path / "flat.py"),
        9,
        "1 / 0  # the old line",
    )


def test_a_sweep_does_not_see_the_plugins_of_another(tmp_path):
    read_sweep(plugin(tmp_path))
    assert "unknown regime 'flat'" in refusal(BASE | {"regime": "flat"})


def test_a_plugin_may_import_another_but_two_classes_may_not_share_a_name(tmp_path):
    (alone,) = read_sweep(plugin(tmp_path)).cells
    write(tmp_path / "more.py", "from flat import Flat\nclass More(Flat, name='more'): pass")
    assert (
        read_sweep(sweep_file(tmp_path, regime="flat", plugins="[more.py, flat.py]")).cells[0].id == alone.id
    )
    write(tmp_path / "more.py", "from flat import Flat\nclass More(Flat, name='flat'): pass")
    assert "both named 'flat'" in refusal(sweep_file(tmp_path, regime="flat", plugins="more.py"))


@pytest.mark.parametrize(
    ("top", "problem"),
    [
        ("def broken(:", "flat.py:3: SyntaxError"),
        ("import not_installed", "flat.py:3: ModuleNotFoundError: No module named 'not_installed'"),
        ("raise SystemExit(3)", "flat.py:3: SystemExit"),
        ("class A(Regime, name='stochastic'): pass", "flat.py:3: ValueError: 'stochastic' is a built-in"),
    ],
)
def test_a_broken_plugin_is_refused_with_its_line(tmp_path, top, problem):
    file = plugin(tmp_path, top=top)
    assert refusal(file) == refusal(file)
    assert problem in refusal(file)


def test_a_plugin_without_a_named_class_is_refused(tmp_path):
    write(tmp_path / "empty.py", "x = 1")
    assert "defines no component" in refusal(sweep_file(tmp_path, plugins="empty.py"))


def test_a_validator_that_changes_valid_values_is_caught(tmp_path):
    top = "from typing import Annotated; from pydantic import AfterValidator"
    plugin(tmp_path, top=top)
    source = (tmp_path / "flat.py").read_text()
    write(
        tmp_path / "flat.py",
        source.replace(": float", ": Annotated[float, AfterValidator(lambda x: x / 100)]"),
    )
    sweep = read_sweep(sweep_file(tmp_path, regime="{name: flat, scale: 50}", plugins="flat.py"))
    with pytest.raises(InputError, match="a second time changed them"):
        Restorer(sweep.blobs).cell(sweep.cells[0].spec)


def notebook(level="0.25", top="", namespace=None):
    """The variables after running a cell that defines the class, without a name."""
    namespace = namespace or {"__name__": "__main__"}
    exec(PLUGIN.format(level=level, top=top, inner="pass").replace(', name="flat"', ""), namespace)
    return namespace


def test_a_notebook_class_takes_its_version_from_its_code_and_what_that_uses():
    def version(*args):
        return cell(regime=notebook(*args)["Flat"]).regime.label

    variants = [
        ("0.25", ""),
        ("0.5", ""),
        ("X", "X = 0.25"),
        ("X", "X = 0.5"),
        ("X[0]", "X = np.array([0.25])"),
        ("X[0]", "X = np.array([0.5])"),
        ("X.mean()", "import pandas as pd; X = pd.Series([0.25])"),
        ("X.mean()", "import pandas as pd; X = pd.Series([0.5])"),
        ("f()", "f = lambda: g()\ng = lambda: 0.25"),
        ("f()", "f = lambda: g()\ng = lambda: 0.5"),
    ]
    versions = [version(*variant) for variant in variants]
    assert len(set(versions)) == len(variants)
    assert versions == [version(level, f"{top}\n\nunused = 1") for level, top in variants]


def test_a_notebook_class_runs_here_and_is_refused_for_workers():
    sweep = read_sweep(BASE | {"regime": {"name": notebook()["Flat"], "scale": np.float32(2)}})
    assert level(Restorer({}).cell(sweep.cells[0].spec)) == 0.5
    with pytest.raises(InputError, match=r"Flat: defined in this notebook.*workers=0"):
        sweep.require_portable()


def test_a_notebook_class_with_state_keeps_its_version_when_its_cell_runs_again():
    def version(state):
        namespace = {"__name__": "__main__"}
        exec(f"from momab_dist import *\nclass Mine(Policy, compile=False):\n    p = {state}", namespace)
        return cell(algorithm=namespace["Mine"]).algorithm.label

    assert version("State('K')") == version("State('K')")
    assert len({version(f"State({given})") for given in ("'K'", "'D'", "fill=1", "dtype=int", "")}) == 5
