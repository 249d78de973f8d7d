// Everything that has a page, by its name.

import { address } from "./address.js";
import { data, detailOf, readings, readingsOf } from "./data.js";

/** @import { Reading } from "./data.js" */
/** @typedef {Reading & { model: Doc.Model }} ModelReading */
/** @typedef {Reading & { table: Doc.Table }} TableReading */
/**
 * A person, a job or a dashboard. A dashboard may be seen in the log, saved in its tool, or both.
 * @typedef {object} Reader
 * @property {string} name
 * @property {string} kind
 * @property {string} href
 * @property {Set<Doc.Who>} identities
 * @property {ModelReading[]} reads
 * @property {TableReading[]} outside
 * @property {string | null} [tool]
 * @property {Doc.Saved} [saved]
 */

/** @type {Record<string, string>} */
const KINDS = { bi: "BI account", dbt: "job" };

export const models = new Map(data.models.map((model) => [model.name, model]));
export const tables = new Map(data.tables.map((table) => [table.name, table]));
export const rules = new Map(data.rules.map((rule) => [rule.name, rule]));
export const doubts = new Map(
  data.steps.flatMap((step) => step.doubts.map((doubt) => [doubt.id, { doubt, step }])),
);

/** By the id of an item, or of any of its members. */
export const items = new Map(
  data.items.flatMap((item) =>
    [item.id, ...item.members.map((member) => member.advice.id)].map((id) => [id, item]),
  ),
);

export const childrenOf = indexed(data.models, (model) => model.parents);
export const joinsOf = indexed(data.joins, (join) => [join.left, join.right]);
export const savedOn = indexed(data.saved, (saved) => Object.keys(saved.needs));
export const newsOf = indexed(data.news, (news) => [news.id]);

/** People and jobs, by name. @type {Map<string, Reader>} */
export const readers = new Map();
/** By address. @type {Map<string, Reader>} */
export const dashboards = new Map();

const readersBehind = new Map(data.readers.map((who) => [who, register(who)]));
for (const saved of data.saved) dashboardOf(saved.content.tool, saved.content.name).saved = saved;
for (const model of data.models) {
  for (const reading of readingsOf(model)) {
    for (const reader of readersBehind.get(reading.who) ?? []) reader.reads.push({ ...reading, model });
  }
}
for (const table of data.tables) {
  for (const reading of readings(table.readings)) {
    for (const reader of readersBehind.get(reading.who) ?? []) reader.outside.push({ ...reading, table });
  }
}
// The log has others, who read nothing that this report shows.
for (const known of [readers, dashboards]) {
  for (const [key, each] of known)
    if (!(each.reads.length || each.outside.length || each.saved)) known.delete(key);
}

export const modelsOwnedBy = indexed(data.models, (model) => model.owners);
export const itemsOwnedBy = indexed(data.items, (item) => item.owners);
export const dashboardsOwnedBy = indexed(
  [...dashboards.values()],
  (each) => each.saved?.content.owners ?? [],
);
export const owners = new Set([
  ...[...data.models, ...data.items, ...data.news].flatMap((each) => each.owners),
  ...data.saved.flatMap((saved) => saved.content.owners),
]);

/** @param {string} model @param {string} name */
export function findColumn(model, name) {
  const found = models.get(model);
  return found && detailOf(found).columns[found.columns.indexOf(name)];
}

/** An exposure has no tool. @param {string | null} tool @param {string} name */
export function dashboardOf(tool, name) {
  const href = address("dashboard", tool ?? "dbt", name);
  const title = /^\d+$/.test(name) ? `Dashboard ${name}` : name; // the log may give only its number
  const found = dashboards.get(href) ?? { ...blank(title, tool ? "dashboard" : "exposure", href), tool };
  dashboards.set(href, found);
  return found;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string[]} keysOf
 * @returns {(key: string) => Row[]}
 */
export function indexed(rows, keysOf) {
  const index = new Map();
  for (const row of rows) {
    for (const key of new Set(keysOf(row))) {
      if (!index.has(key)) index.set(key, []);
      index.get(key).push(row);
    }
  }
  return (key) => index.get(key) ?? [];
}

/** @param {Doc.Who} who */
function register(who) {
  const kind = who.is_person ? "person" : (KINDS[who.kind] ?? who.kind);
  const reader = readers.get(who.name) ?? blank(who.name, kind, address("reader", who.name));
  readers.set(who.name, reader);
  const behind = who.dashboard ? [reader, dashboardOf(who.tool, who.dashboard)] : [reader];
  for (const each of behind) each.identities.add(who);
  return behind;
}

/** @param {string} name @param {string} kind @param {string} href @returns {Reader} */
function blank(name, kind, href) {
  return { name, kind, href, identities: new Set(), reads: [], outside: [] };
}
