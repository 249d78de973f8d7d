"""A project of 40-column models: two fifths staging, and the rest marts, each on an intermediate table."""

import json
from dataclasses import dataclass, field

from benchmarks.workload.lookml import lookml_files

WORDS = """amount status region channel created owner segment currency quantity score source category updated
    country priority balance product campaign stage team""".split()  # noqa: SIM905
NAMES = [
    "id",
    "parent_id",
    *(f"{WORDS[n % 20]}_{'value' if n < 20 else 'detail'}" for n in range(37)),
    "is_test",
]
PLANTED = NAMES[33:39]  # nothing names these
COSTLY = "fct_costly"  # to build, and seldom read
READABLE = [name for name in NAMES[2:-1] if name not in PLANTED]


@dataclass
class Project:
    staging: list[str] = field(default_factory=list)
    marts: list[str] = field(default_factory=list)  # that people read
    nodes: dict[str, dict] = field(default_factory=dict)
    sources: dict[str, dict] = field(default_factory=dict)
    extra_columns: dict[str, list[str]] = field(default_factory=dict)  # by id

    @property
    def models(self):
        return {id: node for id, node in self.nodes.items() if node["resource_type"] == "model"}

    def add_source(self, name):
        entry = _entry("source", name, "raw")
        self.sources[f"source.bench.raw.{name}"] = entry | {"source_name": "raw"}
        return f"source.bench.raw.{name}"

    def add_model(self, name, schema, parents, materialized="table", extra=()):
        """It passes on its first parent's columns, and looks up any second."""
        known = [self.nodes.get(parent) or self.sources[parent] for parent in parents]
        id = f"model.bench.{name}"
        self.extra_columns[id] = list(extra)
        self.nodes[id] = _entry("model", name, schema) | {
            "original_file_path": f"models/{schema}/{name}.sql",
            "raw_code": _select(extra, *map(_ref, known)),
            "compiled_code": _select(extra, *map(table_of, known)),
            "config": {"materialized": materialized},
            "depends_on": {"nodes": parents},
        }
        test = {"name": "unique", "kwargs": {"column_name": "id"}}
        self.nodes[f"test.bench.{name}"] = {
            "resource_type": "test",
            "attached_node": id,
            "test_metadata": test,
        }
        return id


def make_project(models):
    project, marts = Project(), models * 3 // 10
    for n in range(models - 2 * marts):
        project.staging.append(f"stg_{n}")
        project.add_model(f"stg_{n}", "staging", [project.add_source(f"raw_{n}")], "view")
    project.add_source("raw_unused")
    for n in range(marts):
        parents = [f"model.bench.stg_{n}", f"model.bench.stg_{marts - 1 - n}"]
        parents[0] = f"source.bench.raw.raw_{n}" if n % 25 == 24 else parents[0]  # a breach of the layers
        parent = project.add_model(f"int_{n}", "intermediate", parents)
        name = f"{'fct' if n % 3 else 'dim'}_{WORDS[n % 20]}_{n}"
        if n % 15 == 7:
            project.add_model(name, "marts", [parent, "model.bench.int_0"], "view")
        else:
            project.add_model(name, "marts", [parent])
        if n % 10 != 9:  # the rest are dead
            project.marts.append(name)
    _add_oddities(project)
    return project


def _add_oddities(project):
    """One model for each of the rarer rules, which `shapes.oddities` reads."""
    project.add_model(
        "rpt_portal", "insights", [project.add_model("fct_flagged", "marts", ["model.bench.int_1"])]
    )
    for mart, name, extra in (("dim_copy", "copied", []), ("dim_narrow", "wide", ["due_on"])):
        source = project.add_source(f"raw_{name}")
        project.add_model(
            mart, "marts", [project.add_model(f"stg_{name}", "staging", [source], "view", extra)]
        )
    versions = project.add_model("stg_versions", "staging", [project.add_source("raw_versions")], "view")
    project.add_model("dim_versions", "marts", [versions], extra=["dbt_valid_from", "dbt_valid_to"])
    del project.nodes["test.bench.stg_versions"], project.nodes["test.bench.dim_versions"]
    project.add_model("dim_sized", "marts", ["model.bench.int_3", "model.bench.int_4"])
    project.add_model(COSTLY, "marts", ["model.bench.int_2", "model.bench.int_3"])


def write_project(project, folder, last_day):
    listed = {id: _listed(project.extra_columns.get(id, [])) for id in (*project.models, *project.sources)}
    metadata = {"adapter_type": "snowflake", "project_name": "bench", "generated_at": f"{last_day}T00:00:00Z"}
    files = {
        "dbt_project.yml": "name: bench\n",
        "advisor.toml": '[[bi]]\ntool = "looker"\npath = "lookml"\n',
        "target/manifest.json": json.dumps(
            {"metadata": metadata, "nodes": project.nodes, "sources": project.sources}
        ),
        "target/catalog.json": json.dumps({"metadata": {}, "nodes": listed}),
        **{node["original_file_path"]: node["raw_code"] for node in project.models.values()},
        "tables.csv": "table_catalog,table_schema,table_name,table_type\nDW,MARTS,FCT_FORGOTTEN,BASE TABLE\n",
        **lookml_files([*project.marts, "dim_sized"], NAMES),
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def table_of(entry):
    return f"dw.{entry['schema']}.{entry['name']}"


def _listed(extra_columns):
    names = enumerate([*NAMES, *extra_columns])
    columns = {name.upper(): {"type": _type(name), "index": index} for index, name in names}
    return {"columns": columns, "stats": {"bytes": {"value": 2**33}}}


def _entry(kind, name, schema):
    return {"resource_type": kind, "name": name, "package_name": "bench", "database": "DW", "schema": schema}


def _ref(entry):
    is_source = entry["resource_type"] == "source"
    return f"{{{{ source('raw', '{entry['name']}') }}}}" if is_source else f"{{{{ ref('{entry['name']}') }}}}"


def _select(extra, table, looked_up=None):
    items = [*NAMES, *(f"created_value + 1 as {name}" for name in extra)]
    columns = ",\n".join(f"        {'a.' if looked_up else ''}{item}" for item in items)
    join = f"\n    left join {looked_up} b on a.parent_id = b.id" if looked_up else ""
    final = f"final as (\n    select\n{columns}\n    from a{join}\n)"
    return f"with a as (select * from {table}),\n{final}\nselect * from final"


def _type(name):
    if name.startswith(("created", "updated")):
        return "DATE"
    return "BOOLEAN" if name == "is_test" else "TEXT"
