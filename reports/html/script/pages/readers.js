// The lists of people and jobs, of dashboards and of owners.

import { address } from "../address.js";
import { dashboards, dashboardsOwnedBy, itemsOwnedBy, modelsOwnedBy, owners, readers } from "../catalog.js";
import { h } from "../dom.js";
import { money, sum, WINDOW } from "../format.js";
import { filtered } from "../parts/filters.js";
import { note, tabs } from "../parts/layout.js";
import { link, ownerLinks } from "../parts/links.js";
import { isAsking, latest, peopleAmong } from "../parts/readings.js";
import { lastReadField, numberField, table, textField } from "../parts/table.js";

/** @import { Reader } from "../catalog.js" */
/** @import { Child } from "../dom.js" */

const READS = `A query of two models is an ask of each. Reads are the sum of those asks, ${WINDOW}.`;

/** @param {string} current @param {string} title @param {Child[]} content */
function listPage(current, title, ...content) {
  const labels = { "#readers": "People and jobs", "#dashboards": "Dashboards", "#owners": "Owners" };
  return [tabs(labels, current), h("h1", {}, title), content];
}

/** @param {Reader} reader */
export function readsOf({ reads, outside }) {
  return sum([...reads, ...outside], ({ asks }) => asks);
}

/** @param {Reader} reader */
export function modelsOf({ reads, saved }) {
  return new Set([...reads.map(({ model }) => model.name), ...Object.keys(saved?.needs ?? {})]);
}

/** @param {Reader[]} rows @param {string} label @param {import("../parts/table.js").Field<Reader>[]} fields */
function busiestFirst(rows, label, fields) {
  const reads = new Map(rows.map((reader) => [reader, readsOf(reader)]));
  const readsBy = (/** @type {Reader} */ reader) => reads.get(reader) ?? 0;
  return table(
    label.toLowerCase(),
    rows.toSorted((a, b) => readsBy(b) - readsBy(a)),
    [
      textField(
        label,
        (reader) => reader.name,
        (reader) => link(reader.href, reader.name),
      ),
      ...fields,
      numberField("Models", (reader) => modelsOf(reader).size),
      { ...numberField("Reads", readsBy), kind: "bar" },
      lastReadField((reader) => latest([...reader.reads, ...reader.outside])),
    ],
  );
}

export function readersPage() {
  const toolsOf = (/** @type {Reader} */ reader) => [
    ...new Set([...reader.identities].flatMap((who) => who.tool ?? [])),
  ];
  const fields = [
    textField("Kind", (/** @type {Reader} */ reader) => reader.kind),
    textField("Tools", (/** @type {Reader} */ reader) => toolsOf(reader).join(", ")),
  ];
  const list = filtered([...readers.values()], {
    text: (reader) => reader.name,
    facets: { kind: (reader) => [reader.kind], tool: toolsOf },
    draw: (rows) => busiestFirst(rows, "Reader", fields),
  });
  return listPage("#readers", "People and jobs", note(READS), list);
}

/** @param {Reader} dashboard */
function ownersOf({ saved }) {
  return saved?.content.owners ?? [];
}

/** @param {Reader[]} rows */
export function dashboardTable(rows) {
  const owned = textField(
    "Owners",
    (/** @type {Reader} */ each) => ownersOf(each).join(),
    (each) => ownerLinks(ownersOf(each)),
  );
  return busiestFirst(rows, "Dashboard", [
    textField("Tool", (each) => each.tool ?? "dbt exposure"),
    ...(rows.some((each) => ownersOf(each).length) ? [owned] : []),
    numberField("People", (each) => peopleAmong([...each.reads, ...each.outside].filter(isAsking))),
  ]);
}

export function dashboardsPage() {
  const list = filtered([...dashboards.values()], {
    text: (each) => each.name,
    facets: { tool: (each) => [each.tool ?? "dbt exposure"], owner: ownersOf },
    draw: dashboardTable,
  });
  return listPage("#dashboards", "Dashboards and exposures", note(READS), list);
}

export function ownersPage() {
  const savings = (/** @type {string} */ name) => sum(itemsOwnedBy(name), (item) => item.savings);
  const draw = (/** @type {string[]} */ names) =>
    table("owners", names, [
      textField(
        "Owner",
        (name) => name,
        (name) => link(address("owner", name), name),
      ),
      numberField("Items to do", (name) => itemsOwnedBy(name).length),
      {
        label: "Savings a month",
        kind: "number",
        value: savings,
        cell: (name) => savings(name) > 0 && money(savings(name)),
      },
      numberField("Models", (name) => modelsOwnedBy(name).length),
      numberField("Dashboards", (name) => dashboardsOwnedBy(name).length),
    ]);
  const origin = note("Owners come from dbt groups, meta, CODEOWNERS, exposures and BI content.");
  return listPage(
    "#owners",
    "Owners",
    origin,
    filtered([...owners].sort(), { text: (name) => name, facets: {}, draw }),
  );
}
