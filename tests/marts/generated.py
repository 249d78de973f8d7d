"""Seeded random schemas, with null and unmatched keys, and ad-hoc queries over them."""

from dataclasses import dataclass, field
from random import Random

NOUNS = ["region", "team", "vendor", "product", "account", "visit", "purchase", "refund"]
SHARED_COLUMNS = ["name", "kind", "amount", "rank"]


@dataclass(eq=False)
class Table:
    name: str
    key: list[str]
    columns: list[str]  # all are small integers, so that any two compare
    references: list[tuple[list[str], "Table"]] = field(default_factory=list)


def schema(random: Random, warehouse, size=6):
    """Later tables refer to earlier ones, some in two roles, and some to themselves."""
    tables = []
    for noun in NOUNS[:size]:
        key = random.choice([["id"], [f"{noun}_id"], [f"{noun}_id"], [f"{noun}_no", f"{noun}_part"]])
        table = Table(f"stg_{noun}s", key, [*key, *random.sample(SHARED_COLUMNS, 2), f"{noun}_size"])
        others = [*random.sample(tables, min(len(tables), 3)), *random.sample([*tables, table], 1)]
        for other in others:
            own = other.name[4:-1]
            names = [f"{own}_id"] if len(other.key) == 1 else other.key
            names = [f"other_{name}" for name in names] if names[0] in table.columns else names
            table.references.append((names, other))
            table.columns += names
        warehouse.table(f"{noun}s", _rows(random, table, 5 + 3 * len(tables)), " ".join(key))
        tables.append(table)
    return tables


def _rows(random, table, count):
    def value():
        return random.choice(["null", 99, *range(4), *range(4)])

    keys = [[n] if len(table.key) == 1 else [n // 3, n % 3] for n in range(count)]
    rows = [[*key, *(value() for _ in table.columns[len(key) :])] for key in keys]
    listed = ", ".join(f"({', '.join(f'{cell}::int' for cell in row)})" for row in rows)
    return f"(values {listed}) as made ({', '.join(table.columns)})"


@dataclass
class Role:
    alias: str
    table: Table
    columns: dict[str, str]  # the table's, by the names that they go by here


class Queries:
    """`oddity` is how often it writes each of the things that a mart must not be fooled by."""

    def __init__(self, random: Random, tables, oddity):
        self._random, self._tables, self._oddity = random, tables, oddity

    def _odd(self, times=1):
        return self._random.random() < self._oddity * times

    def one(self):
        self._ctes, self._count = [], 0
        body = self._select([], self._random.choice([0, 1, 1, 2, 2, 3, 4]))
        return (f"with {', '.join(self._ctes)} " if self._ctes else "") + body

    def _source(self, table, outer):
        """A role, and what stands for it in FROM."""
        random, self._count = self._random, self._count + 1
        shadows = outer and self._odd(3) and self._count % 2
        role = Role(outer[0].alias if shadows else f"t{self._count}", table, {c: c for c in table.columns})
        if not self._odd(2):
            return role, f"{table.name} as {role.alias}"
        column, items = random.choice(table.columns), "*"
        if self._odd(5):
            role.columns[column] = f"{column}_x"
            was = f"coalesce({column}, 0)" if self._odd(3) else column
            items = ", ".join(
                f"{was} as {new}" if old == column else old for old, new in role.columns.items()
            )
        order = f"partition by {table.columns[-1]} order by {', '.join(f'{k} desc' for k in table.key)}"
        ending = random.choice(
            ["", "", f"where {self._test(column)}", f"qualify row_number() over ({order}) = 1"]
        )
        sql = f"(select {items} from {table.name} {ending})"
        if random.random() < 0.5:
            return role, f"{sql} as {role.alias}"
        self._ctes.append(f"c{self._count} as {sql}")
        return role, f"c{self._count} as {role.alias}"

    def _test(self, column):
        tests = [
            "{} is null",
            "{} is not null",
            "{} > 0",
            "coalesce({}, 1) < 3",
            "{} in (0, 1, 2)",
            "not {} = 1",
        ]
        return self._random.choice(tests).format(column)

    def _column(self, roles, among=None):
        role = self._random.choice(among or roles)
        name = self._random.choice(list(role.columns.values()))
        is_unique = sum(name in other.columns.values() for other in roles) == 1
        return name if is_unique and self._random.random() < 0.5 else f"{role.alias}.{name}"

    def _joined(self, roles, outer):
        """A new role, and the pairs of columns that join it to an earlier one."""
        parent = self._random.choice(roles)
        incoming = [(names, t) for t in self._tables for names, to in t.references if to is parent.table]
        if incoming and self._odd(2):
            names, table = self._random.choice(incoming)
            pairs = list(zip(parent.table.key, names, strict=True))
        else:
            names, table = self._random.choice(parent.table.references)
            pairs = list(zip(names, table.key, strict=True))
        if self._odd():  # on part of the key, or on no key
            pairs = pairs[:1] if len(pairs) > 1 else [(pairs[0][0], self._random.choice(table.columns))]
        role, sql = self._source(table, [])
        return parent, role, sql, [(parent.columns[ours], role.columns[theirs]) for ours, theirs in pairs]

    def _from(self, outer, joins):
        random, tables = self._random, self._tables
        role, sql = self._source(random.choices(tables, [n * n + 1 for n in range(len(tables))])[0], outer)
        roles, where, uses_commas = [role], [], random.random() < 0.25
        for _ in range(joins):
            parent, role, source, pairs = self._joined(roles, outer)
            cast = "::bigint" if self._odd() else ""
            tests = [f"{parent.alias}.{ours}{cast} = {role.alias}.{theirs}" for ours, theirs in pairs]
            names = [name for other in roles for name in other.columns.values()]
            can_share = all(ours == theirs and names.count(ours) == 1 for ours, theirs in pairs)
            roles.append(role)
            kind = random.choice(["right", "full"] if self._odd() else ["", "inner", "left", "left"])
            if self._odd():
                arms = [" and ".join([*tests, self._test(self._qualified(roles))]) for _ in range(2)]
                tests = [f"(({arms[0]}) or ({arms[1] if random.random() < 0.8 else 'false'}))"]
            tests += [self._test(self._qualified(roles))] if self._odd(2) else []
            if uses_commas:
                sql, where = f"{sql}, {source}", where + tests
            elif can_share and random.random() < 0.4:
                sql += f" {kind} join {source} using ({', '.join(name for name, _ in pairs)})"
            else:
                sql += f" {kind} join {source} on {' and '.join(tests)}"
        return roles, sql, where

    def _qualified(self, roles):
        role = self._random.choice(roles)
        return f"{role.alias}.{self._random.choice(list(role.columns.values()))}"

    def _select(self, outer, joins):
        random = self._random
        roles, source, where = self._from(outer, joins)
        where += [self._test(self._column(roles)) for _ in range(random.choice([0, 0, 1, 2]))]
        if outer:
            seen = [role for role in outer if role.alias not in {own.alias for own in roles}]
            where += [f"{self._column(roles)} = {self._column(roles + outer, seen)}"] if seen else []
        elif self._odd(2):
            where.append(
                f"{random.choice(['', 'not'])} exists ({self._select(roles, random.choice([0, 1, 2]))})"
            )
        items, ending = self._outputs(roles)
        return f"select {items} from {source}{' where ' * bool(where)}{' and '.join(where)}{ending}"

    def _outputs(self, roles):
        random = self._random
        one, other, third = (self._column(roles) for _ in range(3))
        alias = random.choice([*SHARED_COLUMNS, "total", "region_size", "team_name"]) if self._odd(3) else "n"
        if self._odd():
            return random.choice(["*", f"{random.choice(roles).alias}.*, {one}"]), ""
        return random.choice(
            [
                (f"{one}, {other} as {alias}, coalesce({third}, -1)", ""),
                (f"distinct {one}, {other}", ""),
                (f"{one}, count(*) as {alias}, sum({other}), count(distinct {third})", " group by 1"),
                (f"{one} + 1 as {alias}, count({other}) as found", f" group by {alias} having found >= 0"),
                (f"{one} as a, {other} as b, count(*)", f" group by rollup ({one}, {other})"),
                (f"{one} as a, {other} as {alias}", f" order by {alias}, 1 limit 5"),
                (f"{one}, sum({other}) over (partition by {third}) as {alias}", ""),
            ]
        )
