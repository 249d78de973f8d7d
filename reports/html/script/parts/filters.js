// Words and choices that narrow a list. The address remembers them.

import { choose, chosen } from "../address.js";
import { fill, h } from "../dom.js";
import { capitalised, number } from "../format.js";

/** @import { Child } from "../dom.js" */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {object} how
 * @param {(row: Row) => string} how.text in which the words are looked for
 * @param {Record<string, (row: Row) => string[]>} how.facets the values that a row has, by the choice's name
 * @param {(rows: Row[], redraw: () => void) => Child} how.draw
 */
export function filtered(rows, { text, facets, draw }) {
  const results = h("div");
  const redraw = () => {
    const words = wordsOf(chosen("q"));
    const wanted = Object.entries(facets).filter(([name]) => chosen(name));
    const found = rows.filter(
      (row) =>
        wanted.every(([name, values]) => values(row).includes(chosen(name))) && hasAll(text(row), words),
    );
    const nothing = h("p", { class: "empty" }, rows.length ? "Nothing matches." : "There are none.");
    fill(results, draw(found, redraw) || nothing);
  };
  const input = h("input", {
    type: "search",
    value: chosen("q"),
    placeholder: "Filter",
    "aria-label": "Filter",
  });
  input.oninput = () => {
    choose("q", input.value);
    redraw();
  };
  const selects = Object.entries(facets).map(([name, values]) => facet(name, rows.flatMap(values), redraw));
  redraw();
  return [h("div", { class: "filters" }, input, selects), results];
}

/**
 * @param {string} name in the address
 * @param {string} label
 * @param {[value: string, label: string][]} options
 * @param {() => void} changed
 */
export function choice(name, label, options, changed) {
  const shown = options.map(([value, text]) =>
    h("option", { value, selected: value === chosen(name) }, text),
  );
  const select = h("select", { name, "aria-label": label }, shown);
  select.onchange = () => {
    choose(name, select.value);
    changed();
  };
  return select;
}

/** @param {string} query */
export function wordsOf(query) {
  return query.toLowerCase().split(/\s+/).filter(Boolean);
}

/** @param {string} text @param {string[]} words */
export function hasAll(text, words) {
  const lower = words.length ? text.toLowerCase() : "";
  return words.every((word) => lower.includes(word));
}

/** Nothing, where there is nothing to choose. @param {string} name @param {string[]} values @param {() => void} changed */
function facet(name, values, changed) {
  const counts = new Map(chosen(name) ? [[chosen(name), 0]] : []);
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  /** @type {[string, string][]} */
  const options = [...counts.keys()]
    .sort()
    .map((value) => [value, `${value} (${number(counts.get(value) ?? 0)})`]);
  const isOffered = options.length > 1 || chosen(name) || (name === "owner" && options.length > 0);
  return isOffered && choice(name, capitalised(name), [["", `Any ${name}`], ...options], changed);
}
