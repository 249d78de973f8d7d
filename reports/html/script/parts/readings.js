// Who reads a thing, and what else needs it.

import { data } from "../data.js";
import { h, joined } from "../dom.js";
import { count, day, sum, WINDOW } from "../format.js";
import { note } from "./layout.js";
import { columnLink, dashboardLink, ownerLinks, prose, readerLink } from "./links.js";
import { lastReadField, numberField, table, textField } from "./table.js";

/** @import { Reading } from "../data.js" */

/** @type {Record<string, string>} */
const DEPENDENTS = {
  project: "in the dbt project",
  file: "scanned file",
  view: "view outside dbt",
  field: "BI field",
};

/** @param {Reading} reading */
export function isAsking({ role, asks }) {
  return asks > 0 && (role === "reads" || role === "peeks");
}

/** A BI account that hides its viewers counts as one. @param {Reading[]} readings */
export function peopleAmong(readings) {
  const people = readings.filter(({ who }) => who.kind === "person" || who.kind === "bi");
  return new Set(people.map(({ who }) => who.name)).size;
}

/** @param {{ age: number }[]} readings */
export function latest(readings) {
  return readings.length ? readings.reduce((least, { age }) => Math.min(least, age), Infinity) : null;
}

/** @param {Reading[]} readings */
export function demandFigures(readings, lastRead = latest(readings)) {
  const people = peopleAmong(readings);
  const [asks, noun] = count(
    sum(readings, ({ asks }) => asks),
    "ask",
  ).split(" ");
  return {
    [`${noun} ${WINDOW}`]: asks,
    [people === 1 ? "person" : "people"]: String(people),
    "last read": lastRead !== null && day(lastRead),
    [`read directly in ${count(data.history_days, "day")} of log`]: lastRead === null && "never",
  };
}

/** The tool or the dashboard, and anything unusual about the reads. @param {Reading} reading */
export function through({ who, role, days }) {
  const way = who.tool ?? (who.kind === "person" ? "own SQL" : who.kind);
  const often = role === "monitors" ? `, on ${count(days, "day")}` : "";
  return [
    joined([way, who.dashboard && dashboardLink(who.tool, who.dashboard)], ": "),
    role !== "reads" && [" ", h("mark", { class: role }, `${data.roles[role]}${often}`)],
  ];
}

/** @param {string} name in the address @param {Reading[]} readings */
export function readerTable(name, readings) {
  return table(
    name,
    readings.toSorted((a, b) => b.asks - a.asks),
    [
      textField(
        "Reader",
        ({ who }) => who.name,
        ({ who }) => readerLink(who.name),
      ),
      textField("Through", ({ who }) => `${who.tool ?? ""} ${who.dashboard ?? ""}`, through),
      numberField("Asks", ({ asks }) => asks),
      lastReadField(({ age }) => age),
    ],
  );
}

/** @param {Reading[]} readings */
export function readersOrNobody(readings) {
  return readerTable("readers", readings) || note(`Nobody reads it directly ${WINDOW}.`);
}

/** @param {Doc.Dependent[]} dependents @param {string} [model] to list the columns that each needs */
export function dependentTable(dependents, model) {
  const kindOf = (/** @type {Doc.Dependent} */ each) =>
    `${each.tool ?? ""} ${DEPENDENTS[each.kind] ?? each.kind}`;
  const isContent = (/** @type {Doc.Dependent} */ each) => ["dashboard", "exposure"].includes(each.kind);
  return table("dependents", dependents, [
    textField(
      "Name",
      ({ name }) => name,
      (each) => (isContent(each) ? dashboardLink(each.tool, each.name) : prose(each.name)),
    ),
    textField("Kind", kindOf, (each) =>
      joined([kindOf(each), each.place, each.owners.length > 0 && ownerLinks(each.owners)], " · "),
    ),
    ...(model
      ? [columnsField((/** @type {Doc.Dependent} */ each) => ({ model, columns: each.columns }))]
      : []),
  ]);
}

/**
 * @template Row
 * @param {(row: Row) => { model: string, columns: string[] }} needs
 * @returns {import("./table.js").Field<Row>}
 */
export function columnsField(needs) {
  const cell = (/** @type {Row} */ row) => {
    const { model, columns } = needs(row);
    return joined(columns.map((column) => columnLink(model, column)));
  };
  return { label: "Columns", kind: "prose", cell };
}
