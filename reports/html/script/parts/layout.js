// The pieces that every page is laid out with.

import { h, joined } from "../dom.js";

/** @import { Child } from "../dom.js" */

/** @param {Child[]} kind what it is, and where it stands @param {Child} title */
export function heading(kind, title) {
  return [h("p", { class: "kind" }, joined(kind, " · ")), h("h1", { class: "thing" }, title)];
}

/** Nothing, if it has no content. @param {string} title @param {Child[]} content */
export function section(title, ...content) {
  const hasContent = /** @type {unknown[]} */ (content).flat(Infinity).some(Boolean);
  return hasContent && h("section", {}, h("h2", {}, title), content);
}

/** @param {Child[]} children */
export function lead(...children) {
  return h("p", { class: "lead" }, children);
}

/** @param {Child[]} children */
export function note(...children) {
  return h("p", { class: "quiet small" }, children);
}

/** @param {Child[]} entries */
export function list(entries) {
  const shown = entries.filter(Boolean).map((entry) => h("li", {}, entry));
  return shown.length > 0 && h("ul", { class: "notes" }, shown);
}

/** @param {string} word such as a status or a state */
export function badge(word, label = word) {
  return h("mark", { class: word }, label);
}

/** @param {Record<string, Child>} byLabel those with no value are left out */
export function figures(byLabel) {
  const shown = Object.entries(byLabel).filter(([, value]) => value);
  const tiles = shown.map(([label, value]) => h("div", {}, h("b", {}, value), " ", h("span", {}, label)));
  return h("div", { class: "figures compact" }, tiles);
}

/** @param {Record<string, Child>} byLabel those with no value are left out */
export function facts(byLabel) {
  const shown = Object.entries(byLabel).filter(([, value]) => [value].flat().some(Boolean));
  const pairs = shown.map(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]);
  return shown.length > 0 && h("dl", { class: "facts" }, pairs);
}

/** @param {Record<string, string>} labels by address @param {string} current */
export function tabs(labels, current) {
  const links = Object.entries(labels).map(([href, label]) =>
    h("a", { href, "aria-current": href === current && "page" }, label),
  );
  return h("nav", { class: "tabs", "aria-label": "Lists" }, links);
}
