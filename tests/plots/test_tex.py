"""Figures under matplotlib's `text.usetex`."""

import io
import shutil

import matplotlib
import pytest
from matplotlib.text import Text

from momab_dist import load
from momab_dist.report import report
from momab_dist.store.folder import Folder
from tests.plots.reading import HOSTILE, Page
from tests.plots.test_look import PLOTS, figure_of, folder

LABELS = [r"50% a_b #1 & $x^2$ \input{y}", "café", "α 老虎"]


@pytest.fixture
def results(tmp_path):
    with matplotlib.rc_context({"text.usetex": True}):
        yield load(folder(tmp_path, LABELS))


def test_labels_reach_tex_escaped_and_letters_that_it_lacks_do_not_reach_it(results):
    figure = figure_of(results, "curves")
    assert [
        (text.get_text(), text.get_usetex()) for text in figure.legends[0].findobj(Text) if text.get_text()
    ] == [
        (r"50\% a\_b \#1 \& \$x\textasciicircum{}2\$ \textbackslash{}input\{y\}", True),
        ("café", True),
        ("α 老虎", False),
    ]
    assert figure.axes[0].xaxis.get_major_formatter()(2e-5) == r"2$\cdot$10$^{-5}$"


def test_the_report_needs_no_tex(results, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    page = Page(report(Folder(tmp_path), {}, (), None, False))
    assert any(LABELS[0] in figure for figure in page.figures)


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("latex") and shutil.which("dvipng")), reason="needs LaTeX and dvipng")
@pytest.mark.filterwarnings("ignore:Glyph .* missing from font")
@pytest.mark.parametrize("plot", PLOTS)
@pytest.mark.parametrize("labels", [HOSTILE, LABELS])
def test_tex_sets_every_plot(tmp_path, plot, labels):
    with matplotlib.rc_context({"text.usetex": True}):
        figure_of(load(folder(tmp_path, labels)), plot).savefig(image := io.BytesIO(), format="pdf")
    assert b"CMSS" in image.getvalue()  # TeX's sans-serif font
