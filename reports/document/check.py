"""The JSON of `advisor check`."""

from typing import Literal

from pydantic import BaseModel

from reports.document.advice import Evidence


class Removal(BaseModel):
    id: str
    model: str
    column: str | None
    title: str
    why: str
    evidence: Evidence


class Unasked(BaseModel):
    model: str
    columns: list[str]


class Check(BaseModel):
    """The JSON of `advisor check`, which fails if there is any removal."""

    schema_version: Literal[1] = 1
    removals: list[Removal]
    dismissed: int = 0
    unasked: list[Unasked] = []  # new mart columns that nobody has asked for
    warnings: list[str] = []
