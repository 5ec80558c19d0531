"""A report as one HTML file that loads nothing and runs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Chart:
    description: str
    svg_base64: str


@dataclass(frozen=True)
class Section:
    """Each part is a paragraph, a table, or a chart."""

    heading: str
    parts: Sequence[str | Table | Chart]


@dataclass(frozen=True)
class Page:
    title: str
    verdict: str
    sections: Sequence[Section]
    tone: Literal["neutral", "good", "bad"] = "neutral"

    @cached_property
    def html(self) -> str:
        from jinja2 import Environment

        source = (files("firstlight.reports") / "page.html").read_text("utf-8")
        template = Environment(autoescape=True, trim_blocks=True).from_string(source)
        return template.render(page=self, made=datetime.now(UTC))

    def save(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.html, encoding="utf-8")
        return path
