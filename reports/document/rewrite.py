"""A line of `advisor rewrite`."""

from pydantic import BaseModel


class Rewrite(BaseModel):
    query_id: str | None = None
    sql: str | None = None  # with the query's own values and output names; None if it cannot be moved
    uses: list[str] = []  # the ids of the recommendations whose marts it reads
    reason: str | None = None  # why it cannot be moved
    original: str | None = None  # for a query of the store, which has no id
