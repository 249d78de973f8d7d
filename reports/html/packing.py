"""The report as the page's data: JSON Lines, with the `Page` first and then each model's detail, gzipped."""

import base64
import gzip
import shlex
from datetime import date

from reports import doubts, formatting, items, news
from reports.document import JoinUsage, ModelUsage, Recommendation, Report
from reports.document.ledger import ROLES, Audience
from reports.document.usage import OutsideTable
from reports.html import document


def archive(report: Report) -> str:
    packer = _Packer(report)
    lines = [packer.page().model_dump_json(), *(packer.detail(m).model_dump_json() for m in report.models)]
    text = formatting.printable("\n".join(lines))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


class _Packer:
    def __init__(self, report: Report):
        self._report, self._advice, self._ledger = report, report.advice, report.ledger

    def page(self) -> document.Page:
        report, advice = self._report, self._advice
        return document.Page(
            window=advice.window,
            history_days=advice.trust.history_days,
            money=formatting.money(0, advice.summary.currency),
            arguments=shlex.join(report.arguments),
            roles={role: formatting.ROLES[role] for role in ROLES},
            blind_spots=advice.trust.blind_spots,
            no_advice=formatting.no_advice(advice),
            trivia=items.trivia(advice),
            models=[self._model(model) for model in report.models],
            saved=_saved(report.models),
            joins=[self._join(join) for join in report.joins],
            tables=[self._table(table) for table in report.outside_dbt],
            items=[self._item(item) for item in items.items_of(advice)],
            plan=[step.id for step in advice.plan],
            news=news.all_of(report),
            steps=[
                document.Step(remedy=s.remedy, gain=s.gain, doubts=s.doubts) for s in doubts.steps(advice)
            ],
            held=advice.held,
            rules=report.rules,
            readers=self._ledger.readers,
        )

    def detail(self, model: ModelUsage) -> document.ModelDetail:
        reads = self._ledger.models[model.name].columns
        columns = [
            document.Column(
                status=column.status,
                reason=column.reason,
                asks=column.asks,
                people=column.people,
                uses=column.uses,
                age=self._age(column.last_read) if column.last_read else None,
                sources=[[source.model, source.column] for source in column.sources],
                reads=reads.get(column.name, []),
            )
            for column in model.columns
        ]
        others = [each for each in model.dependents if not each.is_content]
        return document.ModelDetail(columns=columns, dependents=others)

    def _model(self, model: ModelUsage) -> document.Model:
        statuses = [column.status for column in model.columns]
        return document.Model(
            name=model.name,
            table=model.table,
            layer=model.layer,
            materialized=model.materialized,
            status=model.status,
            reason=model.reason,
            asks=model.evidence.asks,
            people=model.evidence.people,
            days=model.evidence.days or 0,
            last_read=model.evidence.last_read,
            build_cost=model.monthly_build_cost,
            read_cost=model.monthly_read_cost,
            owners=model.owners,
            parents=model.parents,
            columns=[column.name for column in model.columns],
            held_columns=statuses.count("held"),
            unused_columns=statuses.count("unused"),
            readings=self._ledger.models[model.name].readings,
        )

    def _join(self, join: JoinUsage) -> document.Join:
        return document.Join(
            left=join.left,
            right=join.right,
            keys=formatting.join_keys(join.on),
            many_to_one=join.many_to_one,
            asks=join.asks,
            bi_asks=join.bi_asks,
            readings=self._ledger.joins[join.key].readings,
        )

    def _table(self, table: OutsideTable) -> document.Table:
        return document.Table(
            name=table.name,
            asks=table.evidence.asks,
            people=table.evidence.people,
            last_read=table.evidence.last_read,
            readings=self._ledger.tables[table.name].readings,
        )

    def _item(self, item: items.Item) -> document.Item:
        return document.Item(
            id=item.id,
            rank=item.rank,
            title=item.title,
            why=item.why,
            confidence=item.confidence,
            is_listed=item.is_listed,
            is_alternative=item.is_alternative,
            doubts=item.doubts,
            owners=item.owners,
            savings=item.savings,
            gains=item.gains(self._advice.summary),
            caveats=item.caveats(),
            members=[self._member(member, item) for member in item.members],
        )

    def _member(self, member: Recommendation, item: items.Item) -> document.Member:
        audience = self._report.audiences.get(member.id, Audience())
        evidence = member.evidence.model_copy(update={"readers": []})
        return document.Member(
            advice=member.model_copy(update={"evidence": evidence}),
            particulars=item.particulars(member) if item.is_group else [],
            demand=formatting.demand(member.evidence),
            readings=audience.readers.readings,
            touches=audience.touches,
            removes=audience.removes,
            bystanders=audience.bystanders.readings,
        )

    def _age(self, day: date) -> int:
        return (self._advice.window.end - day).days


def _saved(models: list[ModelUsage]) -> list[document.Saved]:
    saved: dict[tuple[str | None, str], document.Saved] = {}
    for model in models:
        for each in model.dependents:
            if each.is_content:
                content = document.Saved(content=each.model_copy(update={"columns": []}), needs={})
                saved.setdefault((each.tool, each.name), content).needs[model.name] = each.columns
    return list(saved.values())
