// Names, as links to their pages.

import { address } from "../address.js";
import { dashboardOf, doubts, items, models, owners, readers, rules, tables } from "../catalog.js";
import { h, joined } from "../dom.js";

/** @import { Child } from "../dom.js" */

/** @param {string | undefined} href @param {Child[]} children */
export function link(href, ...children) {
  return href ? h("a", { href }, children) : children;
}

/** @param {string} text */
export function code(text) {
  return h("code", {}, text);
}

/** Whatever goes by this name. @param {string} name @param {string} [model] whose columns may be meant */
export function named(name, model) {
  return link(addressOf(name, model), code(name));
}

/** @param {string} model @param {string} column */
export function columnLink(model, column) {
  return link(columnAddress(model, column), code(column));
}

/** @param {string} name */
export function readerLink(name) {
  return link(readers.get(name)?.href, name);
}

/** @param {string | null} tool @param {string} name */
export function dashboardLink(tool, name) {
  const dashboard = dashboardOf(tool, name);
  return link(dashboard.href, dashboard.name);
}

/** @param {string[]} names */
export function ownerLinks(names) {
  return joined(names.map((name) => link(address("owner", name), name)));
}

/** A sentence, whose names stand between backticks. @param {string} text @param {string} [model] */
export function prose(text, model) {
  return spans(text, (name) => named(name, model));
}

/** The same without links, for the inside of one. @param {string} text */
export function unlinked(text) {
  return spans(text, code);
}

/** @param {string} text @param {(name: string) => Child} asName */
function spans(text, asName) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? asName(piece) : piece));
}

/** @param {string} name @param {string} [model] */
function addressOf(name, model) {
  if (models.has(name)) return address("model", name);
  if (items.has(name)) return address(name);
  const dot = name.lastIndexOf(".");
  const column = columnAddress(model ?? "", name) ?? columnAddress(name.slice(0, dot), name.slice(dot + 1));
  const others = { doubt: doubts, table: tables, rule: rules, owner: owners, reader: readers };
  const [kind] = Object.entries(others).find(([, known]) => known.has(name)) ?? [];
  return column ?? (kind && address(kind, name));
}

/** @param {string} model @param {string} column */
function columnAddress(model, column) {
  return models.get(model)?.columns.includes(column) ? address("column", model, column) : undefined;
}
