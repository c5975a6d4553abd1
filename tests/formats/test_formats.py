"""Folders that a release wrote open whole in every later one.

Each numbered folder holds a sweep and a search as the release with that format version stored them, their
inputs, and the tables that the release made of them. The sweep ran twice, and its plug-in was edited in
between. Nothing in these folders may ever change.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from momab_dist import load
from momab_dist.errors import InputError

RUN = ["cell", "replicate"]


@pytest.fixture(params=["1"])
def stored(request, tmp_path):
    return shutil.copytree(Path(__file__).parent / request.param, tmp_path / "stored")


def assert_same_table(table, file):
    expected = pd.read_csv(file)
    keys = list(expected.select_dtypes("str"))
    table, expected = (t[expected.columns].sort_values(keys, ignore_index=True) for t in (table, expected))
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, rtol=1e-12)


def test_every_stored_value_of_a_sweep_loads(stored):
    plain = pd.read_parquet(stored / "sweep/runs").sort_values(RUN, ignore_index=True)
    loaded = load(stored / "sweep", superseded=True).read(*plain.columns).sort_values(RUN, ignore_index=True)
    assert len(plain) == 192
    assert loaded[plain.columns].to_json(double_precision=15) == plain.to_json(double_precision=15)


def test_a_sweep_has_the_summary_that_its_release_gave(stored):
    summary = load(stored / "sweep", superseded=True).summary("pareto_regret")
    assert_same_table(summary, stored / "sweep_summary.csv")
    assert len(load(stored / "sweep").runs) == 128


def test_a_newer_metric_is_derived_from_the_stored_columns(stored):
    assert "scalarized_regret" not in pd.read_parquet(stored / "sweep/runs")
    runs = load(stored / "sweep").read("scalarized_regret", "expected_arm_totals", "expected_collected")
    expected = [max(arm.mean() for arm in arms) - got.mean() for _, arms, got in runs.to_numpy()]
    np.testing.assert_allclose(runs["scalarized_regret"], expected, atol=1e-9)


def test_a_newer_curve_is_null_with_a_note(stored):
    results = load(stored / "sweep", algorithm="pareto_ucb", regime="constrained")
    assert re.search("curve_scalarized_regret.*: null in 2 cells", results.notes[-1])
    with pytest.raises(InputError, match="not defined"):
        results.curves("scalarized_regret")


def test_a_search_has_its_trials_and_the_cross_table_that_its_release_gave(stored):
    searches = load(stored / "search")
    with_versions = searches.cross().replace(
        {shown: label for label, shown in searches.spellings.items() if "@" in label}
    )
    assert_same_table(with_versions, stored / "search_cross.csv")
    assert len(searches.trials()) == len(pd.read_parquet(stored / "search/trials")) == 240


@pytest.mark.parametrize("name", ["sweep", "search"])
def test_its_report_is_written(stored, name):
    subprocess.run([Path(sys.executable).with_name("momab"), "report", stored / name], check=True)
    assert "bold" in (stored / name / "report.html").read_text()


def test_the_newer_measures_are_derived_from_its_rows(stored):
    results = load(stored / "sweep", algorithm="pareto_ucb", regime="constrained")
    runs = results.read(
        "scalarized_regret", "lexicographic_regret[0]", "gini_regret", "pull_share[0]", "pulls[0]", "T"
    )
    # One arm is best in every objective, by the same gap.
    np.testing.assert_allclose(runs["lexicographic_regret[0]"], runs["scalarized_regret"])
    np.testing.assert_allclose(runs["gini_regret"], 1.5 * runs["scalarized_regret"])
    np.testing.assert_allclose(runs["pull_share[0]"] * runs["T"], runs["pulls[0]"])
