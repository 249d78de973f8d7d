"""The documents as pandas DataFrames, which keep their columns when they have no rows."""

import pandas as pd

from reports.document import Advice, ColumnUsage, Evidence, Impact, JoinUsage, ModelUsage, Recommendation

_NESTED = ("columns", "joins", "readings", "dependents", "sources")
_EVIDENCE = [name for name in Evidence.model_fields if name != "readers"]


def recommendations(advice: Advice) -> pd.DataFrame:
    own = [
        name
        for name in Recommendation.model_fields
        if name not in ("evidence", "impact", "diff", "rewritten_query")
    ]
    rows = [{**dict(r), **dict(r.evidence), **dict(r.impact)} for r in advice.recommendations]
    return pd.DataFrame(rows, columns=[*own, *_EVIDENCE, *Impact.model_fields])


def tables(models: list[ModelUsage]) -> pd.DataFrame:
    own = [name for name in ModelUsage.model_fields if name not in ("name", "evidence", *_NESTED)]
    rows = [{"model": model.name, **dict(model), **dict(model.evidence)} for model in models]
    return pd.DataFrame(rows, columns=["model", *own, *_EVIDENCE])


def columns(models: list[ModelUsage]) -> pd.DataFrame:
    rows = [
        {"model": model.name, "column": column.name, **dict(column)}
        for model in models
        for column in model.columns
    ]
    return pd.DataFrame(
        rows,
        columns=[
            "model",
            "column",
            *(name for name in ColumnUsage.model_fields if name not in ("name", *_NESTED)),
        ],
    )


def joins(found: list[JoinUsage]) -> pd.DataFrame:
    return pd.DataFrame(
        [dict(join) for join in found],
        columns=[name for name in JoinUsage.model_fields if name not in _NESTED],
    )
