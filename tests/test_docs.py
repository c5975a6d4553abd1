"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import matplotlib
import pytest
import yaml

from momab_dist import run_sweep

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "benchmarks" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
@matplotlib.rc_context()  # Optuna's plots change matplotlib's style for the whole process
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "sweeps", tmp_path / "sweeps")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("momab_dist.components.base._registered", registry_copy())
    if page == ROOT / "README.md":
        run_part_of_the_quickstart()
    for content, name in re.findall(
        r"^```\w+\n(# (\w+\.(?:py|yaml))\n.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE
    ):
        Path(name).write_text(content)  # a file that the page asks its reader to save
    script = tmp_path / "example.py"
    script.write_text("\n".join(examples(page)))
    runpy.run_path(str(script), run_name="__main__")
    made = {path.name for path in tmp_path.iterdir()} - {"sweeps", "example.py"}
    assert capsys.readouterr().out or made


def run_part_of_the_quickstart():
    """A few runs of the cells that the README's figure shows, which it expects from `make sweep`."""
    sweep = yaml.safe_load(Path("sweeps/quickstart.yaml").read_text())
    part = {"K": 10, "D": 2, "T": "1e5", "regime": "stochastic"}
    assert all(value in sweep[axis] for axis, value in part.items())
    run_sweep(sweep | part | {"replicates": 4}, "results/quickstart", workers=0, progress=False)


def registry_copy():
    from momab_dist.components.base import registry

    return {axis: registry(axis) for axis in ("algorithm", "regime", "adversary", "metric")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_their_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
            file,
            anchor,
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_holds_each_section_once(page):
    marks = re.findall(r"^(?:## .*|<!-- The rest is written|<!-- (?!end ).*)", page.read_text(), re.MULTILINE)
    assert [mark for mark in marks if marks.count(mark) > 1] == []
