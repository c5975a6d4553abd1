"""What the report holds, and how that becomes HTML. Strings are plain text: the template escapes them."""

import base64
import hashlib
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.resources import files

import matplotlib
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from momab_dist import __version__
from momab_dist.display.table import Table
from momab_dist.store.failures import Failure
from momab_dist.store.findings import Finding
from momab_dist.store.plans import Plan
from momab_dist.text import counted, printable

_MOST_LETTERS = 20_000


@dataclass(frozen=True)
class Origin:
    """A sweep or search file that made some of the results, and the versions that ran it."""

    name: str
    time: datetime
    versions: dict[str, str]
    text: str


def origins_of_plans(plans: Sequence[Plan]) -> list[Origin]:
    """Newest first."""
    return [
        Origin(
            f"{plan.name}, {counted(plan.cells.num_rows, 'cell')}", plan.time, plan.versions, _cut(plan.text)
        )
        for plan in reversed(plans)
    ]


def origins_of_findings(findings: Sequence[Finding]) -> list[Origin]:
    """Newest first, with one entry for the searches of one file."""
    by_time = sorted(findings, key=lambda found: found.time)
    last = {(found.text, *found.versions.items()): found for found in by_time}
    return [
        Origin("search", found.time, found.versions, _cut(found.text)) for found in reversed(last.values())
    ]


def _cut(text: str) -> str:
    rest = len(text) - _MOST_LETTERS
    return text if rest <= 0 else f"{text[:_MOST_LETTERS]}\n[and {counted(rest, 'more character')}]"


_PIXELS_AN_INCH = 124


@dataclass(frozen=True)
class Picture:
    heading: str
    call: str
    """The Python that draws such a figure."""
    scope: str
    """What it leaves out, if anything."""
    address: str
    width: int

    @classmethod
    def of(cls, figure: Figure, heading: str, call: str, scope: str = "") -> "Picture":
        """The browser sets the text, so it can show letters that matplotlib's font lacks."""
        image = io.BytesIO()
        svg = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "momab"})
        with svg, warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph .* missing from font|Matplotlib currently does not support"
            )
            figure.savefig(image, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        address = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
        return cls(heading, call, scope, address, round(figure.get_figwidth() * _PIXELS_AN_INCH))


@dataclass
class Section:
    title: str
    text: str = ""
    pictures: list[Picture] = field(default_factory=list)
    table: Table | None = None
    failures: list[Failure] = field(default_factory=list)
    glossary: list[tuple[str, str]] = field(default_factory=list)
    """Terms with their definitions."""


@dataclass
class Page:
    title: str
    facts: list[tuple[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What a reader must know before trusting the rest."""
    sections: list[Section] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)

    def render(self) -> str:
        template, style, script = (
            files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
        )
        environment = Environment(
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=lambda value: printable(value) if type(value) is str else value,
        )
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        return environment.from_string(template).render(
            page=self,
            style=style,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=__version__,
            now=datetime.now(UTC),
        )
