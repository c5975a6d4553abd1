"""Sweeps and searches that go on in a folder after a built-in or the engine has been revised."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from momab_dist import InputError, load, replay, run_search, run_sweep, simulate
from momab_dist.analysis import dataset
from momab_dist.components.base import builtins
from momab_dist.config import cell, component
from momab_dist.store import labels as stored_labels
from momab_dist.sweep.driver import SweepCommand

SWEEP = {"K": 3, "D": 2, "T": 20, "replicates": 2, "regime": "stochastic", "algorithm": ["ucb", "uniform"]}
SEARCH = {"K": 2, "D": 2, "T": 20, "space": "stochastic", "trials": 2, "algorithm": ["ucb", "uniform"]}
AXES = {"ucb": "algorithm", "pareto_ucb": "algorithm", "stochastic": "regime", "adversarial": "regime"}
AXES["ucb_attack"] = "adversary"


@pytest.fixture(autouse=True)
def with_every_version(request, monkeypatch):
    """These tests are about the versions that labels get, so none is hidden for standing alone."""
    if "hidden" not in request.node.name:
        for module in (dataset, stored_labels):
            monkeypatch.setattr(module, "without_lone_versions", lambda labels: {one: one for one in labels})


@pytest.fixture
def revise(monkeypatch):
    def raise_revisions(*names, by=1):
        for name in names:
            if name == "engine":
                for module in (cell, component):
                    monkeypatch.setattr(module, "REVISION", module.REVISION + by)
            else:
                cls = builtins(AXES[name])[name]
                monkeypatch.setattr(cls, "revision", vars(cls).get("revision", 1) + by)

    return raise_revisions


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "formats/1", tmp_path / "released")


def sweep(out, shard=None, **changes):
    return run_sweep(SWEEP | changes, out, workers=0, shard=shard, progress=False)


def search(out, shard=None, **changes):
    return run_search(SEARCH | changes, out, workers=0, shard=shard, progress=False)


def labels(table, *columns):
    """The distinct rows of some columns, with every version shortened to its @."""
    rows = table[list(columns)].astype(str).replace("@[0-9a-f]{8}", "@", regex=True)
    return set(rows.agg(" ".join, axis=1))


def pairs(results):
    return labels(results.cells, "regime", "algorithm")


def test_a_fresh_folder_and_simulate_have_bare_labels(tmp_path, revise):
    revise("ucb", "stochastic", "engine")
    sweep(tmp_path)
    assert pairs(load(sweep(tmp_path, T=30))) == {"stochastic ucb", "stochastic uniform"}
    assert labels(simulate("ucb", "stochastic", K=3, D=2, T=20, replicates=1), "algorithm") == {"ucb"}
    assert labels(search(tmp_path).summary(), "space", "algorithm") == pairs(load(tmp_path))


@pytest.mark.parametrize(
    ("revised", "computed", "expected"),
    [
        ("ucb", 2, {"stochastic ucb@", "stochastic uniform"}),
        ("stochastic", 4, {"stochastic@ ucb", "stochastic@ uniform"}),
        ("engine", 4, {"stochastic@ ucb@", "stochastic@ uniform@"}),
        ("pareto_ucb", 0, {"stochastic ucb", "stochastic uniform"}),
    ],
)
def test_a_sweep_goes_on_after_each_revision(tmp_path, revise, revised, computed, expected):
    sweep(tmp_path)
    for revisions in (1, 2):
        revise(revised)
        assert (
            dict(SweepCommand(SWEEP, tmp_path, None, None).dry_run(0, None))["done"] == f"{4 - computed} runs"
        )
        assert sweep(tmp_path).computed == computed
        plans = len(load(tmp_path).plans)
        assert sweep(tmp_path).computed == 0
        assert (pairs(load(tmp_path)), len(load(tmp_path).plans)) == (expected, plans)
        rows = pd.read_parquet(tmp_path / "runs")
        assert len(rows) == len(load(tmp_path, superseded=True).runs) == 4 + revisions * computed
        assert (rows.groupby(["regime", "algorithm"])["cell"].nunique() == 1).all()
    assert len(replay(tmp_path, load(tmp_path).cells["cell"].iloc[0], 0)) == 20


@pytest.mark.parametrize("run", [sweep, search])
def test_a_revisions_version_is_hidden_where_it_stands_alone(tmp_path, revise, run):
    run(tmp_path)
    revise("engine")
    assert labels(load(run(tmp_path)).summary(), "algorithm") == {"ucb", "uniform"}
    assert labels(load(run(tmp_path, T=30), superseded=True).summary(), "algorithm") >= (
        {"ucb", "ucb@"} if run is sweep else {"ucb"}
    )


def test_going_back_to_an_earlier_revision(tmp_path, revise):
    revise("ucb")
    sweep(tmp_path)
    revise("ucb", by=-1)
    assert pairs(load(sweep(tmp_path))) == {"stochastic ucb@", "stochastic uniform"}
    revise("ucb")
    assert sweep(tmp_path).computed == 0
    assert pairs(load(tmp_path)) == {"stochastic ucb", "stochastic uniform"}


@pytest.mark.parametrize("has_runs", [True, False])
def test_shards_choose_the_same_labels(tmp_path, revise, has_runs):
    sweep(tmp_path, algorithm="ucb")
    if not has_runs:
        shutil.rmtree(tmp_path / "runs")
    revise("ucb")
    assert [sweep(tmp_path, (index, 2), algorithm="ucb", replicates=64).computed for index in (1, 0)] == [
        32,
        32,
    ]
    (new,) = load(tmp_path).cells.itertuples()
    rows = pd.read_parquet(tmp_path / "runs")
    assert set(rows["algorithm"][rows["cell"] == new.cell]) == {new.algorithm}
    assert new.algorithm.startswith("ucb@") == has_runs


@pytest.mark.parametrize("run", [sweep, search])
def test_a_users_label_gets_a_version_but_keeps_its_settings(tmp_path, revise, run):
    mine = {"name": "ucb", "alpha": 0.5, "label": "mine"}
    run(tmp_path, algorithm=mine)
    revise("ucb")
    for _ in range(2):
        with pytest.raises(InputError, match=r"the label 'mine(@\w+)?' stands for other settings"):
            run(tmp_path, algorithm=mine | {"alpha": 1})
        assert labels(load(run(tmp_path, algorithm=mine)).summary(), "algorithm") == {"mine@"}


def test_a_value_that_was_a_default_is_the_same_setting(released, revise):
    revise("pareto_ucb")
    grid = yaml.safe_load((released / "sweep.yaml").read_text())
    grid = {key: grid[key] for key in ("K", "D", "T", "replicates", "checkpoints")} | {
        "regime": "constrained"
    }
    same = {"name": "pareto_ucb", "alpha": 2, "label": "pareto_ucb"}
    with pytest.raises(InputError, match="'pareto_ucb' stands for other settings"):
        run_sweep(grid | {"algorithm": same | {"alpha": 3}}, released / "sweep", workers=0)
    (new,) = run_sweep(grid | {"algorithm": same}, released / "sweep", workers=0).cells
    assert labels(load(released / "sweep", cell=new).cells, "algorithm") == {"pareto_ucb@"}


@pytest.mark.parametrize("revised", ["stochastic", "engine"])
@pytest.mark.parametrize("folders", ["aa", "ab"])
def test_old_and_new_runs_never_share_a_setting(tmp_path, revise, revised, folders):
    old, new = (tmp_path / name for name in folders)
    sweep(old, algorithm="ucb", regime={"name": "stochastic", "instance": [1, 2]})
    revise(revised)
    sweep(new, algorithm="uniform", regime={"name": "stochastic", "instance": [2, 3]})
    sweep(new, algorithm="ucb", regime={"name": "stochastic", "instance": [3, 4, 5]})
    summary = load(old, new).summary("front_share", over="instance")
    ucb = "ucb@" if revised == "engine" else "ucb"
    assert labels(summary, "regime", "algorithm", "instances") == {
        "stochastic ucb 2",
        "stochastic@ uniform 2",
        f"stochastic@ {ucb} 3",
    }


@pytest.mark.parametrize("revised", ["ucb", "engine"])
def test_folders_loaded_together_are_labelled_as_one_folder_is(tmp_path, revise, revised):
    old, new, both = (tmp_path / name for name in ("old", "new", "both"))
    sweep(old, T=[20, 30])
    sweep(old, algorithm={"name": "ucb", "alpha": 1, "label": "mine"})
    shutil.copytree(old, both)
    revise(revised)
    sweep(both)
    sweep(new)
    columns = ["cell", "regime", "algorithm"]
    for superseded in (False, True):
        expected = load(both, superseded=superseded).cells[columns]
        for folders in ([old, new], [new, old], [both, new]):
            assert load(folders, superseded=superseded).cells[columns].equals(expected)

    rows = simulate("ucb", "stochastic", K=3, D=2, T=40, replicates=2)
    assert labels(load(old, rows, T=40).cells, "algorithm") == {"ucb@"}
    with pytest.raises(InputError, match="'mine' stands for different settings"):
        load(old, sweep(new, algorithm={"name": "ucb", "alpha": 3, "label": "mine"}))


@pytest.mark.parametrize(
    ("revised", "expected"),
    [
        ("ucb", {"stochastic ucb@", "stochastic uniform"}),
        ("stochastic", {"stochastic@ ucb", "stochastic@ uniform"}),
        ("engine", {"stochastic@ ucb@", "stochastic@ uniform@"}),
    ],
)
def test_a_search_goes_on_after_each_revision(tmp_path, revise, revised, expected):
    out = tmp_path / "out"
    search(out)
    old = shutil.copytree(out, tmp_path / "old")
    seen = set(search(out).summary()[["space", "algorithm"]].itertuples(index=False))
    for number in range(2):
        revise(revised)
        search(out, (1, 2))
        outcome = search(out, (0, 2))
        again = search(out)
        assert (again.computed, again.findings) == (0, outcome.findings)
        assert labels(outcome.summary(), "space", "algorithm") == expected
        assert load(out).cross().equals(outcome.cross())
        fresh = search(tmp_path / f"fresh{number}")
        assert load(old, fresh).cross().equals(outcome.cross())
        assert load(fresh, old).cross().equals(outcome.cross())
        ucb = outcome.findings[0]
        assert (ucb.space, ucb.algorithm) not in seen
        seen.add((ucb.space, ucb.algorithm))

    for file in (old / "worst").iterdir():
        assert (out / "worst" / file.name).read_text() == file.read_text()
    played = load(run_sweep(out / ucb.file, tmp_path / "played", workers=0)).summary("pareto_regret")
    assert (played["algorithm"].item(), played["mean"].item()) == ("ucb", pytest.approx(ucb.score.value))
    assert len(outcome.study("ucb", space="stochastic").trials) == 2


@pytest.mark.parametrize("folders", ["aa", "ab"])
def test_old_and_new_searches_never_share_a_setting(tmp_path, revise, folders):
    old, new = (tmp_path / name for name in folders)
    common = {"adversary": "ucb_attack", "objective": {"minus": "pareto_ucb"}}
    search(old, algorithm="ucb", **common)
    revise("stochastic", "ucb_attack", "pareto_ucb")
    search(new, algorithm="uniform", **common)
    assert labels(load(old, new).summary(), "algorithm", "space", "adversary", "objective") == {
        "ucb stochastic ucb_attack mean pareto_regret minus pareto_ucb's",
        "uniform stochastic@ ucb_attack@ mean pareto_regret minus pareto_ucb@'s",
    }


def test_a_sweep_and_a_search_in_one_folder_see_each_others_labels(tmp_path, revise):
    sweep(tmp_path / "swept")
    search(tmp_path / "searched")
    revise("ucb")
    assert labels(search(tmp_path / "swept").summary(), "algorithm") == {"ucb@", "uniform"}
    assert labels(load(sweep(tmp_path / "searched")).cells, "algorithm") == {"ucb@", "uniform"}


@pytest.mark.parametrize("revised", [(), ("pareto_ucb", "adversarial"), ("engine",)])
def test_the_released_sweep_runs_again_in_its_folder(released, revise, revised):
    out = released / "sweep"
    before = load(out, superseded=True).runs
    revise(*revised)
    outcome = run_sweep(released / "sweep.yaml", out, workers=0, progress=False)
    assert run_sweep(released / "sweep.yaml", out, workers=0, progress=False).computed == 0
    assert set(load(out).cells["cell"]) == set(outcome.cells)
    after = load(out, superseded=True).runs
    assert len(after) == len(before) + outcome.computed
    assert (after.groupby(["regime", "adversary", "algorithm"])["cell"].nunique() == 1).all()
    columns = ["cell", "replicate", "regime", "adversary", "algorithm", "pareto_regret"]
    assert len(before[columns].merge(after[columns])) == len(before)


@pytest.mark.parametrize("revised", [(), ("ucb", "adversarial")])
def test_the_released_search_runs_again_in_its_folder(released, revise, revised):
    out = released / "search"
    before = {found.search: (found.space, found.algorithm) for found in load(out).findings}
    revise(*revised)
    outcome = run_search(released / "search.yaml", out, workers=0, progress=False)
    assert run_search(released / "search.yaml", out, workers=0, progress=False).computed == 0
    assert load(out).cross().equals(outcome.cross())
    for found in outcome.findings:
        assert ((found.space, found.algorithm) in before.values()) == (found.search in before)
        assert "label" not in (out / found.file).read_text()
