"""What the user has edited stays as it is, and the output names the file that holds the result."""

import shlex
from pathlib import Path

import pytest

from momab_dist import load, run_sweep
from tests.search.support import search, write
from tests.sweep.helpers import snapshot

FORMAT = Path(__file__).parents[1] / "formats/1"
TINY = {"algorithm": "ucb", "trials": 5, "replicates": 4}


@pytest.mark.parametrize("trials", [5, 9], ids=["the same search", "more trials"])
@pytest.mark.parametrize("pattern", ["worst/*.yaml", "sources/*/mine.py"])
def test_a_search_writes_beside_an_edited_file(tmp_path, momab, pattern, trials):
    out, changes = tmp_path / "out", TINY | {"algorithm": "bold", "plugins": str(FORMAT / "mine.py")}
    search(out, **changes)
    (edited,) = out.glob(pattern)
    edited.write_text(text := edited.read_text().replace("T: 150", "T: 15").replace("= 0.5", "= 50"))

    file = write(tmp_path / "search.yaml", **changes | {"trials": trials})
    *_, path, phase = momab("search", file, "--out", out, "--workers", 0).out.splitlines()
    (named,) = shlex.split(path)
    assert phase.startswith("    rounds 1 to 150  [[")
    assert edited.read_text() == text
    (finding,) = load(out).findings
    assert out / finding.file == Path(named)
    runs = load(run_sweep(named, tmp_path / "again", 0)).runs
    assert runs["pareto_regret"].mean() == pytest.approx(finding.score.value)

    before = snapshot(out)
    assert named in momab("search", file, "--out", out, "--workers", 0).out
    assert snapshot(out) == before


def test_a_note_at_the_end_of_the_last_line_is_an_edit(tmp_path):
    path = tmp_path / search(tmp_path, **TINY).findings[0].file
    path.write_text(text := path.read_text().rstrip() + " (figure 3)\n")
    search(tmp_path, **TINY)
    assert path.read_text() == text


@pytest.mark.parametrize("is_named", [False, True])
def test_a_report_replaces_only_an_unedited_one(copy, tmp_path, momab, is_named):
    path = tmp_path / "page.html" if is_named else copy / "report.html"
    command = ["report", copy, *(["--out", path] if is_named else [])]
    assert momab(*command).out == momab(*command, "--where", "algorithm=ucb").out == f"{path}\n"
    path.write_text(text := path.read_text().replace("<main>", "<main>My remarks"))
    beside = path.with_stem(f"{path.stem}-2")
    assert momab(*command).out == f"{beside}\n"
    assert (path.read_text(), "exp3p" in beside.read_text()) == (text, True)


def test_a_report_of_the_first_release_is_renamed(copy, momab):
    path = Path(momab("report", copy).out.strip())
    path.write_text(unsealed := path.read_text().rpartition("<!--")[0])
    assert momab("report", copy).out == f"{path}\n"
    assert [kept.read_text() for kept in copy.glob("report-*.html")] == [unsealed]
