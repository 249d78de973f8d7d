// One search, over everything that has a page.

import { address, chosen } from "../address.js";
import { dashboards, doubts, owners, readers } from "../catalog.js";
import { data, remembered } from "../data.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { wordsOf } from "../parts/filters.js";
import { unlinked } from "../parts/links.js";
import { paged } from "../parts/table.js";

/**
 * @typedef {object} Entry
 * @property {string} kind
 * @property {string} name
 * @property {string} key the name, in lower case
 * @property {string} alias what else it goes by, in lower case
 * @property {() => string} href
 */

/** In the order in which equally good matches are shown. */
const entries = remembered(() => [
  ...data.models.map((model) => entry("model", model.name, model.table ?? "", "model", model.name)),
  ...[...readers.values(), ...dashboards.values()].map((reader) => ({
    ...entry(reader.kind, reader.name, `${reader.tool ?? ""} ${reader.kind} ${reader.name}`),
    href: () => reader.href,
  })),
  ...[...owners].map((name) => entry("owner", name, "", "owner", name)),
  ...data.tables.map(({ name }) =>
    entry("table", name, name.slice(name.lastIndexOf(".") + 1), "table", name),
  ),
  ...data.items.flatMap(adviceEntries),
  ...data.models.flatMap(({ name, columns }) =>
    columns.map((column) => entry("column", `${name}.${column}`, column, "column", name, column)),
  ),
  ...data.joins.map(({ left, right, keys }) =>
    entry("join", `${left} to ${right}, on ${keys}`, "", "join", left, right),
  ),
  ...[...doubts.values()].map(({ doubt }) => entry("doubt", doubt.reason, doubt.id, "doubt", doubt.id)),
  ...data.rules.map(({ name }) => entry("rule", name, "", "rule", name)),
]);

/**
 * Exact names first, then those that start with the query, then those that hold its words. Columns, which
 * are many, come after the rest.
 * @param {string} query
 */
export function search(query) {
  const words = wordsOf(query);
  const whole = words.join(" ");
  const found = (words.length ? entries(null) : []).filter(({ key, alias }) =>
    words.every((word) => key.includes(word) || alias.includes(word)),
  );
  const byRank = Map.groupBy(found, ({ key, alias, kind }) => {
    if (key === whole || alias === whole) return 0;
    return (key.startsWith(whole) || alias.startsWith(whole) ? 1 : 2) + (kind === "column" ? 2 : 0);
  });
  return [...byRank.keys()].sort().flatMap((rank) => byRank.get(rank) ?? []);
}

/** So that the first letter typed need not wait for it. */
export function prepareSearch() {
  entries(null);
}

export function searchPage() {
  const query = chosen("q");
  const found = search(query);
  const shown = chosen("kind") ? found.filter(({ kind }) => kind === chosen("kind")) : found;
  const row = (/** @type {Entry} */ { kind, name, href }) =>
    h("li", {}, h("span", { class: "quiet small" }, kind), h("a", { href: href() }, unlinked(name)));
  return [
    h("h1", {}, query.trim() ? `${count(found.length, "match", "matches")} for “${query}”` : "Search"),
    found.length
      ? kinds(found, query)
      : h("p", {}, "Search by the name of a model, column, person, job, dashboard or owner."),
    paged("found", shown, (rows) => h("ol", { class: "found" }, rows.map(row))),
  ];
}

/** @param {Entry[]} found @param {string} query */
function kinds(found, query) {
  const tab = (/** @type {string} */ kind, /** @type {number} */ size) => {
    const href = `#search?${new URLSearchParams(kind ? { q: query, kind } : { q: query })}`;
    return h(
      "a",
      { href, "aria-current": kind === chosen("kind") && "page" },
      `${kind || "all"} (${number(size)})`,
    );
  };
  const each = [...Map.groupBy(found, ({ kind }) => kind)].map(([kind, rows]) => tab(kind, rows.length));
  return h("nav", { class: "tabs", "aria-label": "Kinds" }, tab("", found.length), each);
}

/** @param {Doc.Item} item */
function adviceEntries(item) {
  const parts = item.members.map(({ advice }) => advice).filter(({ id }) => id !== item.id);
  return [item, ...parts].map(({ id, title }) => entry("advice", title, id, id));
}

/** @param {string} kind @param {string} name @param {string} alias @param {string[]} place @returns {Entry} */
function entry(kind, name, alias, ...place) {
  const href = () => address(place[0], ...place.slice(1));
  return { kind, name, key: name.toLowerCase(), alias: alias.toLowerCase(), href };
}
