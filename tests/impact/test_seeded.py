"""Random changes, judged by `check` and by DuckDB, which builds each and reruns its readers."""

import os
from collections import Counter
from random import Random

from connectors.dbt.manifest import make_project
from tests.impact.generated import World
from usage_advisor import api
from usage_advisor.check import check

FIRST_SEED = int(os.environ.get("FIRST_SEED", 0))
PROJECTS, CHANGES = int(os.environ.get("PROJECTS", 6)), 30


def outcome(world, models, alters_values):
    """A reader breaks if it fails, loses a column, or gets other rows from a change that meant none."""
    if world.build(models) is None:
        return "breaks"
    now = world.read()
    if any(
        now[reader] is None or world.results[reader].keys() - now[reader].keys() for reader in world.readers
    ):
        return "breaks"
    before = [(reader, key, rows) for reader in world.readers for key, rows in world.results[reader].items()]
    if all(now[reader][key] == rows for reader, key, rows in before):
        return "harmless"
    return "alters results" if alters_values else "breaks"


def test_every_break_fails_and_few_harmless_changes_do(tmp_path):
    seen, missed, false_alarms = Counter(), [], []
    for seed in range(FIRST_SEED, FIRST_SEED + PROJECTS):
        world = World(Random(seed), tmp_path / str(seed))
        world.folder.mkdir()
        shop, columns = world.logged()
        inputs = {"dbt": shop.write_project(), "log": shop.write_log(), "catalog": columns}
        from_log = api.analyze(**inputs)
        from_digest = api.analyze(dbt=inputs["dbt"], digest=api.digest(out=world.folder / "digest", **inputs))
        for _ in range(CHANGES):
            models, alters_values = world.change()
            project = make_project(world.shop(models, "ci").manifest, {}, None)
            result, truth = check(from_log, project), outcome(world, models, alters_values)
            assert check(from_digest, project) == result
            edits = {name: model for name, model in models.items() if model != world.models[name]}
            case = seed, edits, [change.id for change in (*result.removals, *result.cannot_tell)]
            seen[truth] += 1
            if truth == "breaks":
                missed += [] if result.fails else [case]
            elif truth == "harmless":
                false_alarms += [case] if result.fails else []
            elif not (result.fails or result.may_change):
                missed.append(case)
            else:
                seen["of which fail"] += result.fails
    print(seen, len(false_alarms), "false alarms", *false_alarms, sep="\n")
    assert missed == []
    assert min(seen["breaks"], seen["harmless"]) > 40
    assert len(false_alarms) < 0.02 * seen["harmless"]
