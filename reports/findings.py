"""What a quality, drift or fairness report found, and keeping it for analysts and operators."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

from firstlight.core.database import Database
from firstlight.reports.page import Page


@dataclass(frozen=True)
class Window:
    """Both days are part of it."""

    since: date
    until: date

    def __str__(self) -> str:
        return f"{self.since} to {self.until}"


@dataclass(frozen=True)
class Finding:
    subject: str
    measure: str
    verdict: str
    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Report:
    """`alarm` says that someone should look at it."""

    kind: str
    page: Page
    findings: Sequence[Finding]
    alarm: bool = False
    run: int | None = None
    model_version: str | None = None
    window: Window | None = None


@dataclass(frozen=True)
class Filed:
    id: int
    kind: str
    path: Path
    verdict: str
    alarm: bool


def file_report(database: Database, report: Report, folder: Path) -> Filed:
    path = report.page.save(folder / f"{report.kind}.html")
    number = database.store_report(
        kind=report.kind,
        run=report.run,
        model_version=report.model_version,
        **(asdict(report.window) if report.window else {"since": None, "until": None}),
        verdict=report.page.verdict,
        page=report.page.html,
        findings=json.dumps([asdict(finding) for finding in report.findings]),
    )
    return Filed(number, report.kind, path, report.page.verdict, report.alarm)
