"""The families of shapes. `<day>`, `<list>`, `<number>` and the like differ in each run."""

import json
from pathlib import Path
from typing import NamedTuple

from benchmarks.workload.project import COSTLY, NAMES, READABLE, WORDS, table_of

CORPUS = Path(__file__).parents[3] / "shared/corpus/sql/spider2_snowflake/cases.jsonl"
ANYONE = "ANALYST_<person>"


class Shape(NamedTuple):
    text: str
    user: str
    milliseconds: int = 2000


class Oddities(NamedTuple):
    often: list[Shape]
    seldom: list[Shape]


class Consumers:
    """Each public method makes one shape of its family."""

    def __init__(self, project, random):
        self.read = set()  # each `model.column` that a shape names
        self._project, self._random = project, random
        self._real = [json.loads(line)["query_text"] for line in CORPUS.open()] if CORPUS.exists() else []

    def dashboard(self):
        """Looker's or Metabase's, over one to four marts."""
        random = self._random
        tables = random.sample(self._project.marts, random.choice([1, 2, 2, 3, 3, 4]))
        is_looker = random.random() < 0.6

        def column(table=None, name=None):
            table = table or random.choice(tables)
            return f'{table}."{self._column(table, name).upper()}"'

        def item(sql):
            return f'    {sql} AS "{random.choice(tables)}.{random.choice(WORDS)}_{random.randrange(100)}"'

        groups = [item(column()) for _ in range(random.randint(1, 4))]
        groups.append(item(f"(TO_CHAR(DATE_TRUNC('month', {column()}), 'YYYY-MM'))"))
        forms = ["COALESCE(SUM({}), 0)", "COUNT(DISTINCT {})", "SUM(CASE WHEN {} = 'won' THEN 1 ELSE 0 END)"]
        measures = [item(random.choice(forms).format(column())) for _ in range(random.randint(1, 3))]
        lines = [
            "SELECT",
            ",\n".join(groups + measures),
            f"FROM DW.MARTS.{tables[0].upper()} AS {tables[0]}",
            *(
                f"LEFT JOIN DW.MARTS.{t.upper()} AS {t} "
                f"ON {column(tables[0], 'parent_id')} = {column(t, 'id')}"
                for t in tables[1:]
            ),
            f"WHERE {column()} >= TO_TIMESTAMP('<day>') AND {column()} IN (<list>) AND {column()} > <number>",
            f"GROUP BY {', '.join(str(n + 1) for n in range(len(groups)))}",
            f"ORDER BY {len(groups) + 1} DESC\nLIMIT 500",
            """-- Looker Query Context '{"user_id":<user>,"history_slug":"<slug>","instance_slug":"a1"}'"""
            if is_looker
            else '-- {"client":"Metabase","userId":<user>,"dashboardId":<dashboard>,"queryHash":"<slug>"}',
        ]
        return Shape("\n".join(lines), "LOOKER" if is_looker else "METABASE")

    def analysis(self):
        """A person's chain of two to twelve CTEs."""
        random = self._random
        fact, other = random.sample(self._project.marts, 2)
        a, b, c = (self._column(fact, name) for name in random.sample(READABLE, 3))
        label = self._column(other)
        self._column(fact, "parent_id"), self._column(other, "id")
        steps = [
            f"select f.{a}, f.{b}, f.{c}, d.{label} as label\n    from marts.{fact} f\n"
            f"    join marts.{other} d on d.id = f.parent_id\n    where f.{a} >= '<day>' "
            f"and f.{b} in (<list>)"
        ]
        forms = [
            "select * from {0} where {1} > <number>",
            "select *, row_number() over (partition by {1} order by {2}) as n{3} from {0}",
            "select *, case when {1} > 100 then 'high' when {2} > 10 then 'mid' end as t{3} from {0}",
        ]
        for n in range(random.randint(1, 11)):
            steps.append(random.choice(forms).format(f"step_{n}", *random.sample([a, b, c], 2), n))
        ctes = ",\n".join(f"step_{n} as (\n    {sql}\n)" for n, sql in enumerate(steps))
        return Shape(
            f"with {ctes}\nselect label, {a}, sum({c}) from step_{len(steps) - 1} group by 1, 2", ANYONE
        )

    def calculation(self):
        """Logic with literals, which many shapes of one mart share."""
        mart, n = self._popular(self._project.marts), self._random.randrange(3)
        amount, status = self._column(mart, READABLE[n]), self._column(mart, READABLE[n + 5])
        logic = f"case when {amount} > {1000 * (n + 1)} and {status} <> 'void' then 'large' else 'small' end"
        rest = f"{self._column(mart)}, count(*) from marts.{mart} where {self._column(mart)} >= '<day>'"
        return Shape(f"select {logic} as size_{n}, {rest} group by 1, 2", ANYONE)

    def staging(self):
        """Alone, joined along keys, or stacked."""
        random, names = self._random, self._project.staging
        start = names.index(self._popular(names[::-4]))
        first, second, third = (f"staging.{names[start - step]}" for step in range(3))
        a, b, c = random.sample(READABLE, 3)
        joined = f"from {first} f\nleft join {second} d on d.id = f.parent_id"
        forms = [
            f"select {a}, {b} from {first} where {c} in (<list>)",
            f"select d.{a}, sum(f.{b}) {joined}\nwhere f.{c} > <number> group by 1",
            f"select e.{a}, d.{b}, count(*) {joined}\n"
            f"join {third} e on e.id = d.parent_id "
            f"where f.{c} > <number> group by 1, 2",
            f"select {a}, count(*) from (select {a}, {b} from {first} "
            f"union all select {a}, {b} from {second})\n"
            f"where {b} > <number> group by 1",
            f"select {a}, {b} from {third}\n"
            "qualify row_number() over (partition by parent_id order by updated_value desc) = 1",
        ]
        return Shape(random.choice(forms), random.choice([ANYONE] * 9 + ["TABLEAU"]))

    def rollup(self):
        """Costly sums of one mart."""
        mart = self._popular(self._project.marts)
        day, by = self._column(mart, "created_value"), self._column(mart, self._random.choice(READABLE[1:4]))
        sums = ", ".join(f"sum({self._column(mart, name)})" for name in self._random.sample(READABLE[18:], 2))
        return Shape(
            f"select date_trunc('month', {day}), {by}, {sums} from marts.{mart} group by 1, 2", ANYONE, 60_000
        )

    def odd(self):
        """Joins on no key, and reads of plumbing."""
        mart, other = self._project.marts[:2]
        a, b = self._column(mart), self._column(other)
        forms = [
            f"select f.{a}, d.{b} from marts.{mart} f join marts.{other} d on f.{a} = d.{b}",
            f"select {a}, {b} from intermediate.int_{self._random.randrange(5)} where {b} > <number>",
        ]
        return Shape(self._random.choice(forms), ANYONE)

    def real(self):
        """Queries that people wrote, on tables outside the project. Without the corpus, an analysis."""
        if not self._real:
            return self.analysis()
        query = self._random.choice(self._real).strip().rstrip(";")
        return Shape(f"select *, 0 as v{self._random.randrange(10**6)} from (\n{query}\n)", ANYONE)

    def _column(self, mart, name=None):
        name = name or self._random.choice(READABLE)
        self.read.add(f"{mart}.{name}")
        return name

    def _popular(self, names):
        return names[min(int(self._random.expovariate(12 / len(names))), len(names) - 1)]


def oddities(project):
    """What the rarer rules look for. The first run often, and the last seldom."""
    first = project.marts[0]
    metabase = '\n-- {"client":"Metabase","userId":7,"dashboardId":7}'
    often = [
        Shape("select id from marts.fct_flagged where not is_test", "ANALYST_1<person>"),
        Shape("select parent_id from marts.fct_flagged where not is_test", "ANALYST_2<person>"),
        Shape("select due_on, id from staging.stg_wide", ANYONE),
        Shape("select id from marts.dim_narrow", ANYONE),
        Shape("select id from insights.rpt_portal", ANYONE),
        Shape(
            f"select f.id, v.id from marts.{first} f join marts.dim_versions v on v.id = f.parent_id", ANYONE
        ),
        Shape(f"select count(id) from raw.raw_4{metabase}", "METABASE"),
        Shape("select id, amount_value from intermediate.int_10", "ANALYST_5"),
        Shape(f"select max(id) from marts.{project.marts[7]} where id > <number>", ANYONE, 90_000),
    ]
    seldom = [
        Shape("select count(parent_id), id from marts.fct_flagged group by id", "ANALYST_3"),
        Shape("select id from marts.dim_copy", "ANALYST_7"),
        Shape(f"select id from marts.{COSTLY}", "ANALYST_8"),
    ]
    return Oddities(often, seldom)


def machinery(project):
    """dbt's builds and tests, a loader, a monitor, and the chatter of sessions."""
    for id, node in project.models.items():
        table, kind = table_of(node), node["config"]["materialized"]
        mark = "\n/* " + json.dumps({"app": "dbt", "target_name": "prod", "node_id": id}) + " */"
        build = f"create or replace {kind} {table} as (\n{node['compiled_code']}\n){mark}"
        yield Shape(build, "DBT", 900_000 if node["name"] == COSTLY else 20_000)
        test = f"select count(*) as failures from (select id from {table} group by id having count(*) > 1) t"
        yield Shape(test + mark.replace("model.", "test."), "DBT")
        if node["schema"] == "marts":
            yield Shape(
                f"select count(*), {', '.join(f'count({name})' for name in NAMES)} from {table}", "METAPLANE"
            )
    for source in project.sources.values():
        update = ", ".join(f"{name} = s.{name}" for name in NAMES[1:])
        merge = f"merge into {table_of(source)} t using landing.{source['name']} s on t.id = s.id"
        yield Shape(f"{merge} when matched then update set {update}", "FIVETRAN", 5000)
    for text in ("begin", "commit", "alter session set query_tag = '<slug>'", "show tables in dw.marts"):
        yield Shape(text, "DBT")
