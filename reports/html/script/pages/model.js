// A model, a column, a join, and a table outside dbt.

import { findColumn, joinsOf, models, savedOn, tables } from "../catalog.js";
import { columnReadings, data, detailOf, readings, readingsOf } from "../data.js";
import { h, joined } from "../dom.js";
import { ageOf, money, number, sentence, sum } from "../format.js";
import { columnNode, modelNode, savedNeeding } from "../lineage/graph.js";
import { lineageSection } from "../lineage/picture.js";
import { badge, facts, figures, heading, lead, section } from "../parts/layout.js";
import { code, columnLink, link, named, ownerLinks, prose } from "../parts/links.js";
import { demandFigures, dependentTable, isAsking, readersOrNobody, readerTable } from "../parts/readings.js";
import { lastReadField, numberField, table, textField } from "../parts/table.js";
import { adviceSection } from "../parts/work.js";
import { adviceOn, adviceOnColumn, adviceOnJoin } from "../touching.js";
import { heldSection } from "./doubts.js";
import { joinTable } from "./models.js";

/** @import { Column } from "../data.js" */

/** @param {string} name */
export function modelPage(name) {
  const model = models.get(name);
  if (!model) return null;
  const all = readingsOf(model);
  const { columns, dependents } = detailOf(model);
  const saved = savedOn(name).map(({ content, needs }) => ({ ...content, columns: needs[name] }));
  const news = data.news.filter((each) => each.model === name);
  return [
    heading([link("#models", "Models"), model.layer, model.materialized], name),
    status(model),
    news.map((each) => h("p", {}, badge(each.state), " ", prose(each.detail))),
    figures({
      ...demandFigures(all.filter(isAsking), ageOf(model.last_read)),
      "a month to build": model.build_cost && money(model.build_cost),
      "a month to read": model.read_cost && money(model.read_cost),
    }),
    facts({ Table: model.table && code(model.table), Owners: ownerLinks(model.owners) }),
    adviceSection(adviceOn(name)),
    lineageSection(modelNode(model)),
    section("Columns", columnTable(columns)),
    section("Who reads it", readersOrNobody(all.filter(isAsking))),
    section(
      "Who else would notice a change",
      readerTable(
        "others",
        all.filter((each) => !isAsking(each)),
      ),
    ),
    section("What else needs it", dependentTable([...saved, ...dependents], name)),
    section("Joins", joinTable(joinsOf(name))),
    heldSection(data.held.filter((held) => held.model === name)),
  ];
}

/** @param {Doc.Model | Column} part */
function status(part) {
  return lead(badge(part.status), " ", prose(sentence(part.reason)));
}

/** @param {Column[]} columns */
function columnTable(columns) {
  return table(
    "columns",
    columns.toSorted((a, b) => b.asks - a.asks),
    [
      textField(
        "Column",
        (column) => column.name,
        (column) => columnLink(column.model.name, column.name),
      ),
      textField(
        "Status",
        (column) => column.status,
        (column) => badge(column.status),
      ),
      numberField("Asks", (column) => column.asks),
      numberField("People", (column) => column.people),
      lastReadField((column) => column.age),
      { label: "Use", kind: "prose", cell: use },
    ],
  );
}

/** The reason for one that is read would only repeat its figures. @param {Column} column */
function use({ uses, reason, status }) {
  if (status === "unused") return "Nothing needs it.";
  return uses.length && status === "live" ? uses.join(", ") : prose(sentence(reason));
}

/** @param {string} modelName @param {string} name */
export function columnPage(modelName, name) {
  const column = findColumn(modelName, name);
  if (!column) return null;
  const all = columnReadings(column);
  const reads = all.filter(({ role }) => role === "reads");
  const others = [
    ...all.filter(({ role }) => role !== "reads"),
    ...readingsOf(column.model).filter(({ role }) => role === "peeks"),
  ];
  const saved = savedNeeding(column).map(({ content }) => content);
  const dependents = detailOf(column.model).dependents.filter((each) => each.columns.includes(name));
  return [
    heading([named(modelName), "column"], name),
    status(column),
    figures(demandFigures(reads, column.age)),
    facts({ "Used in": column.uses.join(", "), Owners: ownerLinks(column.model.owners) }),
    adviceSection(adviceOnColumn(column)),
    lineageSection(
      columnNode(column),
      "It follows the column's values, and not its use in filters and joins.",
    ),
    section("Who reads it", readersOrNobody(reads)),
    section("Who else would notice a change", readerTable("others", others)),
    section("What else needs it", dependentTable([...saved, ...dependents])),
    heldSection(data.held.filter((held) => held.model === modelName && held.columns.includes(name))),
  ];
}

/** @param {string} left @param {string} right */
export function joinPage(left, right) {
  const ways = joinsOf(left).filter((join) => (join.left === left ? join.right : join.left) === right);
  if (!ways.length) return null;
  const byBi = sum(ways, (join) => join.bi_asks);
  const shape = (/** @type {Doc.Join} */ join) =>
    join.many_to_one
      ? ["Many rows of ", named(join.left), " to one of ", named(join.right), "."]
      : "Neither side is known to be unique on it.";
  return [
    heading([link("#joins", "Joins"), joined([named(left), named(right)], " and ")], `${left} to ${right}`),
    figures({
      ...demandFigures(ways.flatMap((join) => readings(join.readings))),
      "by hand": number(sum(ways, (join) => join.asks) - byBi),
      "in BI tools": number(byBi),
    }),
    adviceSection(adviceOnJoin(left, right)),
    ways.map((join, index) =>
      section(
        `Who joins them on ${join.keys}`,
        h("p", {}, shape(join)),
        readerTable(`writers${index}`, readings(join.readings)),
      ),
    ),
  ];
}

/** @param {string} name */
export function tablePage(name) {
  const found = tables.get(name);
  if (!found) return null;
  const all = readings(found.readings);
  return [
    heading([link("#tables", "Tables outside dbt")], name),
    lead("The dbt project neither builds nor declares it, so coverage leaves its asks out."),
    figures(demandFigures(all)),
    adviceSection(adviceOn(name)),
    section("Who reads it", readersOrNobody(all)),
  ];
}
