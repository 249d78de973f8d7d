"""Invented documents for the renderings to show."""

import random
from datetime import date, timedelta

from reports.document import (
    Adoption,
    Advice,
    BusCell,
    ColumnUsage,
    DemandShare,
    Doubt,
    Evidence,
    Gap,
    Held,
    Impact,
    JoinUsage,
    Machinery,
    ModelUsage,
    NotUnderstood,
    PlanStep,
    Reader,
    Recommendation,
    Report,
    SinceLastWeek,
    Summary,
    SuspectedMachinery,
    TableAsks,
    Trust,
    Usage,
    Week,
    Window,
)
from reports.document.advice import Group, MartDesign, MartJoin
from reports.document.follow import Closed, Growth
from reports.document.ledger import Audience, Ledger, Tallies, Who
from reports.document.report import RuleManual
from reports.document.usage import ColumnName, Dependent, OutsideTable

END = date(2026, 12, 28)
NAMES = [
    "fct_orders",
    "dim_accounts",
    "stg_salesforce__contacts",
    "fct_tickets",
    "dim_users",
    "stg_zendesk__agents",
    "int_revenue",
]


def report(models=7, columns=6, recommendations=8, readers=12, suffix=""):
    """A report with something in every field. `suffix` ends every name that a user could choose."""
    rng = random.Random(1)
    names = [(NAMES[n] if n < len(NAMES) else f"{NAMES[n % 7]}_{n}") + suffix for n in range(models)]
    layers = {name: {"stg": "staging", "int": "intermediate"}.get(name[:3], "mart") for name in names}

    def evidence(asks):
        readers = [
            Reader(
                name=f"analyst_{n}{suffix}",
                kind="bi",
                tool="Looker" + suffix,
                dashboard=f"Pipeline {n}{suffix}",
                asks=asks // (n + 2),
            )
            for n in range(5)
        ]
        return Evidence(
            queries=asks * 4, asks=asks, people=14, days=61, dashboards=2, last_read=END, readers=readers
        )

    def column(model, n):
        name = f"attribute_{rng.randrange(5000)}_{n}{suffix}"
        if n % 5 == 4:
            return ColumnUsage(
                name=name, status="unused", reason=f"No query named `{model}.{name}` in 120 days."
            )
        reason = f"Feeds `{rng.choice(names)}.{name}`, which {rng.randrange(2, 900)} people read."
        return ColumnUsage(
            name=name,
            status="live",
            reason=reason,
            asks=rng.randrange(900),
            people=rng.randrange(1, 30),
            uses=["select", "filter"],
            last_read=END - timedelta(rng.randrange(60)),
        )

    def join(left, right):
        key = "account_id" + suffix
        return JoinUsage(
            left=left,
            right=right,
            left_layer=layers[left],
            right_layer=layers[right],
            on=[(key, key)],
            many_to_one=True,
            asks=rng.randrange(1, 400),
            people=4,
        )

    def recommendation(n):
        model = names[(n + 2) % models]
        rule, category, title = [
            ("promote-model", "promote", f"Build `dim_contacts_{n}` from `{model}`"),
            ("prune-columns", "prune", f"Drop 2 columns from `{model}`"),
            ("history-join", "guard", f"Add a validity condition to joins of `{model}`"),
        ][n % 3]
        return Recommendation(
            id=f"{rule}:{model}",
            rule=rule,
            category=category,
            model=model,
            columns=["email" + suffix, "locale"],
            related=names[:1],
            confidence="high",
            title=title,
            why=f"14 people read `{model}` on 61 days.{suffix}",
            notes=[f"The stored values cannot be rebuilt.{suffix}"],
            evidence=evidence(940),
            impact=Impact(mart_coverage_after=0.81)
            if category == "promote"
            else Impact(monthly_savings=41.0),
            sample_query=f"select email\nfrom {model}\nwhere region = ?",
            statement=f"alter table {model} drop column locale;" if category == "prune" else None,
            can_apply=category != "guard",
            has_edit=category != "guard",
            diff=f"--- a/{model}.sql\n+++ b/{model}.sql\n@@ -1,2 +1,2 @@\n-    locale,\n+    email\n",
            rewritten_query=f"select email\nfrom dim_contacts_{n}{suffix}" if category == "promote" else None,
        )

    advised = [recommendation(n) for n in range(recommendations)]
    joins = [[join(name, names[(n + step) % models]) for step in (1, 2)] for n, name in enumerate(names)]
    ranked = sorted((j for pair in joins for j in pair), key=lambda j: -j.asks)
    plain = Report(
        ledger=Ledger(end=END),
        advice=Advice(
            project="acme" + suffix,
            window=Window(start=END - timedelta(89), end=END, days_with_data=88),
            summary=Summary(
                queries=48210,
                consumer_queries=20114,
                understood_share=0.998,
                mart_coverage=0.62,
                coverage_target=0.85,
                asks=5210,
                people=23,
                models=models,
                monthly_savings=sum(item.impact.monthly_savings or 0 for item in advised),
            ),
            plan=[
                PlanStep(id=r.id, title=r.title, mart_coverage_after=after)
                for r, after in zip(advised[::3], (0.81, 0.86), strict=False)
            ],
            recommendations=advised,
            held=[
                Held(
                    rule="prune-columns",
                    model=names[4],
                    columns=["fax" + suffix],
                    reason=f"It backs the exposure `board{suffix}`.",
                )
            ],
            trust=Trust(
                history_days=120,
                gaps=[Gap(start=date(2026, 11, 1), end=date(2026, 11, 2))],
                not_understood=[NotUnderstood(cause="syntax error" + suffix, queries=40, models=names[4:5])],
                machinery=[Machinery(name="dbt_prod" + suffix, kind="build", tool="dbt", queries=28096)],
                blind_spots=["Readers of a data share leave no trace in the log."],
                skipped_rules={"drop-orphan": "no catalog"},
            ),
        ),
        weeks=[
            Week(
                start=END - timedelta(7 * back - 1),
                mart_coverage=(230 + 5 * back) / (400 + back),
                asks={"mart": 230 + 5 * back, "staging": 150 - 4 * back, "intermediate": 14, "source": 6},
            )
            for back in range(12, 0, -1)
        ],
        models=[
            ModelUsage(
                name=name,
                table=f"analytics.marts.{name}",
                layer=layers[name],
                materialized="table",
                status="live",
                reason=f"14 people read `{name}`.",
                evidence=evidence(9000 // (n + 1)),
                monthly_build_cost=12.5,
                parents=names[n + 1 : n + 3],
                children=names[max(n - 2, 0) : n],
                columns=[column(name, c) for c in range(columns)],
                joins=joins[n],
            )
            for n, name in enumerate(names)
        ],
        joins=ranked,
        bus_matrix=[
            BusCell(fact=j.left, dimension=j.right, asks=j.asks, is_gap=j.right_layer != "mart")
            for j in ranked
            if j.left.startswith("fct")
        ],
        since_last_week=SinceLastWeek(
            previous_end=END - timedelta(7),
            previous_coverage=0.58,
            new=[r.id for r in advised[1:2]],
            growing=[r.id for r in advised[2:3]],
            growth=[
                Growth(
                    id=r.id, unit="monthly_asks", before=20, after=90, detail=f"From 20 to 90 asks.{suffix}"
                )
                for r in advised[2:3]
            ],
            closed=[
                Closed(id="promote-model:stg_plans", title=f"Build `dim_plans{suffix}`", fate="done"),
                Closed(
                    id="retire-model:rpt_old",
                    title=f"Retire `rpt_old{suffix}`",
                    fate="withdrawn",
                    detail=f"5 people now read it.{suffix}",
                ),
            ],
            adoption=[
                Adoption(
                    model="stg_plans" + suffix,
                    target="dim_plans" + suffix,
                    asks_on_model=10,
                    asks_on_target=30,
                )
            ],
        ),
    )
    return with_readers(plain, readers, suffix)


def with_readers(report, number, suffix):
    """Who reads what, and through which dashboard; column lineage; owners, and an exposure."""
    rng, by_name = random.Random(2), {model.name: model for model in report.models}

    ledger = report.ledger
    ledger.readers = [
        Who(name=f"analyst_{n}{suffix}", kind="person", is_person=True)
        if n % 3
        else Who(
            name=f"analyst_{n}{suffix}",
            kind="bi",
            is_person=True,
            tool=f"looker{suffix}",
            dashboard=f"Pipeline {n % 200}{suffix}",
        )
        for n in range(number)
    ]

    def crowd(size, columns=()):
        tallies = Tallies()
        for place, reader in enumerate(rng.sample(range(number), min(size, number))):
            age = rng.randrange(60)
            tallies.readings += reader, 0, rng.randrange(90, 200), 1, age
            for column in rng.sample(columns, min(len(columns), 6)):
                tallies.columns.setdefault(column.name, []).extend([place, rng.randrange(1, 90), age])
        return tallies

    for place, model in enumerate(report.models):
        live = [column for column in model.columns if column.status == "live"]
        ledger.models[model.name] = crowd(max(10, 1000 // (place + 1)), live)
        model.owners = [f"team_{place % 20}{suffix}"]
        for parent in map(by_name.get, model.parents[:1]):
            for column, source in zip(model.columns, parent.columns, strict=True):
                column.sources = [ColumnName(parent.name, source.name)]
    for join in report.joins:
        ledger.joins[join.key] = crowd(4)
    for item in report.advice.recommendations:
        item.owners = by_name[item.model].owners
        cut = Audience(removes={item.model: item.columns}, bystanders=crowd(1))
        report.audiences[item.id] = cut if item.category == "prune" else Audience(readers=crowd(14))
        report.audiences[item.id].touches = {item.related[0]: [], item.model: item.columns}
    first = report.models[0]
    first.dependents = [
        Dependent(
            kind="exposure", name=f"Board pack{suffix}", owners=[f"cfo{suffix}"], url=f"javascript:{suffix}"
        ),
        Dependent(kind="field", name=f"orders.total{suffix}", tool="looker", columns=[first.columns[0].name]),
    ]
    legacy = OutsideTable(name=f"db.legacy.server_fact{suffix}", evidence=first.evidence)
    report.outside_dbt, ledger.tables[legacy.name] = [legacy], crowd(3)
    report.rules = [RuleManual(name="prune-columns", text="Drop what nothing needs.\n\nFires for `columns`.")]
    report.arguments = ["--log", f"log{suffix}.csv"]
    return report


def with_mart(report, suffix=""):
    """The same, with a design for its first recommendation, to which the fourth is an alternative."""
    best, other = report.advice.recommendations[0], report.advice.recommendations[3]
    best.alternatives, other.alternatives = [other.id], [best.id]
    del report.advice.plan[1:]
    accounts, users = report.models[1].name, report.models[4].name
    joins = [
        MartJoin(
            role="account", model=accounts, on=[("account_id", "account_id")], columns=[f"region{suffix}"]
        ),
        MartJoin(
            role="owner", model=users, parent="account", on=[("owner_id", "user_id")], columns=["email"]
        ),
    ]
    best.mart = MartDesign(
        name="dim_contacts_0", bases=[best.model], columns=["id"], joins=joins, sql="select 1"
    )
    return report


def with_doubts(report, views=5, suffix=""):
    """The same, with a provisional cut, doubts, a failed rule, a suspect, and demand outside the marts."""
    advice, model = report.advice, report.models[4].name
    unknown = [
        Doubt(
            id=f"unknown-object:db.bi.view_{n}{suffix}",
            code="unknown-object",
            effect="provisional",
            reason=f"Consumers read `db.bi.view_{n}{suffix}`, which nothing defines.",
            remedy="Run `advisor sync`, or pass an export of the views to `--catalog`.",
            models=[model],
            frees=views,  # as each doubt of one step says
        )
        for n in range(views)
    ]
    unread = Doubt(
        id=f"not-understood:4f2a{suffix}",
        code="not-understood",
        effect="holds",
        reason=f"A query by flo{suffix} was not understood.",
        remedy=f"Ask flo{suffix} what it reads.",
        models=[model],
        frees=2,
    )
    advice.doubts, advice.held[0].doubt = [unread, *unknown], unread.id
    cut = advice.recommendations[1]
    cut.is_provisional, cut.confidence, cut.statement, cut.doubts = True, "medium", None, [unknown[-1].id]
    cut.can_apply = False
    advice.trust.failed_rules = {"prejoin": f"KeyError{suffix}"}
    advice.trust.suspected_machinery = SuspectedMachinery(
        accounts=[f"scout{suffix}"],
        setting=f'kinds = {{ "scout{suffix}" = "monitor" }}',
        frees=[f"retire-model:{model}"],
    )
    legacy = TableAsks(name=f"db.legacy.server_fact{suffix}", asks=900, people=6)
    advice.summary.outside_dbt = DemandShare(asks=920, share=0.15, most_read=[legacy])
    advice.summary.marts_by_default = DemandShare(
        asks=52, share=0.01, most_read=[TableAsks(name=model, asks=52, people=2)]
    )
    return report


def with_group(report):
    """The same, with its cuts as one item at the top, and its last recommendation trivial."""
    advice = report.advice
    cuts = [each for each in advice.recommendations if each.category == "prune"]
    group = Group(
        id="prune-columns:marts/*",
        rule="prune-columns",
        title=f"Drop unused columns from {len(cuts)} marts",
        members=[cut.id for cut in cuts],
    )
    for cut in cuts:
        cut.group, cut.owners = group.id, ["finance"]
    advice.groups = [group]
    advice.recommendations.sort(key=lambda each: not each.group)
    advice.recommendations[-1].is_trivial = True
    return report


def usage(report):
    ledger = report.ledger
    models = [
        m.model_copy(update={"readings": ledger.readings(tallies)})
        for m, tallies in zip(report.models, ledger.models.values(), strict=True)
    ]
    return Usage(window=report.advice.window, models=models)
