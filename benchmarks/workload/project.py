"""A project of 40-column models: two fifths staging, and the rest marts, each on an intermediate table."""

import json
from dataclasses import dataclass, field

WORDS = """amount status region channel created owner segment currency quantity score source category updated
    country priority balance product campaign stage team""".split()  # noqa: SIM905
NAMES = [
    "id",
    "parent_id",
    *(f"{WORDS[n % 20]}_{'value' if n < 20 else 'detail'}" for n in range(37)),
    "is_test",
]
PLANTED = NAMES[33:39]  # nothing names these
READABLE = [name for name in NAMES[2:-1] if name not in PLANTED]


@dataclass
class Project:
    staging: list[str] = field(default_factory=list)
    marts: list[str] = field(default_factory=list)  # that people read
    nodes: dict[str, dict] = field(default_factory=dict)
    sources: dict[str, dict] = field(default_factory=dict)

    @property
    def models(self):
        return {id: node for id, node in self.nodes.items() if node["resource_type"] == "model"}

    def add_source(self, name):
        entry = _entry("source", name, "raw")
        self.sources[f"source.bench.raw.{name}"] = entry | {"source_name": "raw"}
        return f"source.bench.raw.{name}"

    def add_model(self, name, schema, parents, materialized="table"):
        """It passes on its first parent's columns, and looks up any second."""
        known = [self.nodes.get(parent) or self.sources[parent] for parent in parents]
        id = f"model.bench.{name}"
        self.nodes[id] = _entry("model", name, schema) | {
            "original_file_path": f"models/{schema}/{name}.sql",
            "raw_code": _select(*map(_ref, known)),
            "compiled_code": _select(*map(table_of, known)),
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
        project.add_model(name, "marts", [parent], "view" if n % 15 == 7 else "table")
        if n % 10 != 9:  # the rest are dead
            project.marts.append(name)
    return project


def write_project(project, folder, last_day):
    columns = {name.upper(): {"type": _type(name), "index": index} for index, name in enumerate(NAMES)}
    listed = {
        id: {"columns": columns, "stats": {"bytes": {"value": 2**33}}}
        for id in (*project.models, *project.sources)
    }
    metadata = {"adapter_type": "snowflake", "project_name": "bench", "generated_at": f"{last_day}T00:00:00Z"}
    files = {
        "dbt_project.yml": "name: bench\n",
        "advisor.toml": '[[bi]]\ntool = "looker"\npath = "lookml"\n',
        "target/manifest.json": json.dumps(
            {"metadata": metadata, "nodes": project.nodes, "sources": project.sources}
        ),
        "target/catalog.json": json.dumps({"metadata": {}, "nodes": listed}),
        **{node["original_file_path"]: node["raw_code"] for node in project.models.values()},
        **{f"lookml/{mart}.view.lkml": _view(mart) for mart in project.marts},
        "lookml/bench.model.lkml": 'include: "*.view"\n'
        + "".join(f"explore: {m} {{}}\n" for m in project.marts),
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def table_of(entry):
    return f"dw.{entry['schema']}.{entry['name']}"


def _entry(kind, name, schema):
    return {"resource_type": kind, "name": name, "package_name": "bench", "database": "DW", "schema": schema}


def _ref(entry):
    is_source = entry["resource_type"] == "source"
    return f"{{{{ source('raw', '{entry['name']}') }}}}" if is_source else f"{{{{ ref('{entry['name']}') }}}}"


def _select(table, looked_up=None):
    columns = ",\n".join(f"        {'a.' if looked_up else ''}{name}" for name in NAMES)
    join = f"\n    left join {looked_up} b on a.parent_id = b.id" if looked_up else ""
    final = f"final as (\n    select\n{columns}\n    from a{join}\n)"
    return f"with a as (select * from {table}),\n{final}\nselect * from final"


def _type(name):
    if name.startswith(("created", "updated")):
        return "DATE"
    return "BOOLEAN" if name == "is_test" else "TEXT"


def _view(mart):
    fields = "".join(f"  dimension: {name} {{\n    sql: ${{TABLE}}.{name} ;;\n  }}\n" for name in NAMES)
    return f"view: {mart} {{\n  sql_table_name: DW.MARTS.{mart.upper()} ;;\n{fields}}}\n"
