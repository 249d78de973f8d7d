"""The JSON of `advisor check`."""

from typing import Literal

from pydantic import BaseModel

from reports.document.advice import Evidence


class Change(BaseModel):
    id: str
    code: str
    severity: str  # breaks, cannot_tell or may_change
    model: str
    column: str | None
    title: str
    why: str
    remedy: str | None = None
    dependents: list[str] = []  # all who are hurt: models, tests, views, people, dashboards
    evidence: Evidence


class Unasked(BaseModel):
    model: str
    columns: list[str]


class Check(BaseModel):
    """The JSON of `advisor check`."""

    schema_version: Literal[1] = 1
    removals: list[Change]  # every change that breaks something
    cannot_tell: list[Change] = []
    may_change: list[Change] = []
    dismissed: int = 0
    unasked: list[Unasked] = []  # new mart columns that nobody has asked for
    warnings: list[str] = []

    @property
    def fails(self) -> bool:
        return bool(self.removals or self.cannot_tell)
