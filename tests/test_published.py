"""Figures that others have published. `paper/published.py` holds them, with their credit."""

from dataclasses import replace

import pytest

from paper.published import FIGURES, PAGE, measure

QUICK = 5e7  # rounds


@pytest.mark.parametrize(
    "figure",
    [pytest.param(figure, marks=[pytest.mark.slow] * (figure.rounds > QUICK)) for figure in FIGURES],
    ids=lambda figure: f"{figure.source.credit.split()[0]} {figure.published}",
)
def test_a_published_figure_is_met(figure):
    found = measure(figure)
    assert found.agrees, found


def test_another_constant_would_miss_the_figure():
    (figure,) = (figure for figure in FIGURES if figure.published == 362.3)
    assert not measure(
        replace(figure, cell=figure.cell | {"algorithm": {"name": "ucb", "alpha": 0.6}})
    ).agrees


def test_the_page_has_every_figure():
    page = PAGE.read_text(encoding="utf-8")
    assert all(f"| {figure.what} | {figure.published:,}" in page for figure in FIGURES)
