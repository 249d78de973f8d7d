"""Seeded workloads: a dbt project, its LookML and a log, with what the advice must and must not cut."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Mix:
    """A workload's seed, and the weight of each family of consumers' shapes in `shapes.py`."""

    name: str
    seed: int
    families: dict[str, float]
    machinery: float  # the share of the queries that dbt, loaders, monitors and sessions send


TUNED = Mix(
    "tuned",
    seed=0,
    families={
        "dashboard": 55,
        "analysis": 15,
        "calculation": 8,
        "staging": 10,
        "rollup": 5,
        "odd": 4,
        "real": 3,
    },
    machinery=0.25,
)
# Never profile this one. It shows whether a gain holds beyond what was tuned for.
UNSEEN = Mix(
    "unseen",
    seed=71,
    families={
        "dashboard": 30,
        "analysis": 30,
        "calculation": 18,
        "staging": 14,
        "rollup": 2,
        "odd": 3,
        "real": 3,
    },
    machinery=0.4,
)
