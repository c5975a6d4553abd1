"""docs/components.md."""

import pytest

from docs.components import SECTIONS, escaped
from docs.generate import pages
from momab_dist.components.base import builtins


def test_the_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `python -m docs.generate`"


@pytest.mark.parametrize("axis", SECTIONS)
def test_every_component_and_parameter_is_described(axis):
    for name, cls in builtins(axis).items():
        assert cls.__doc__, name
        assert [key for key, field in cls.model_fields.items() if not field.description] == [], name


def test_a_formula_is_not_taken_for_markup():
    assert escaped("|a*b| < _c_, w_d and `x*_`") == r"\|a\*b\| \< \_c\_, w_d and `x*_`"
