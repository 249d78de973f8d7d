// A designed mart, as the tree of its joins.

import { h, joined } from "../dom.js";
import { code, named } from "./links.js";

/** @import { Child } from "../dom.js" */

/** @param {Doc.MartDesign} mart */
export function martDiagram(mart) {
  const bases = joined(
    mart.bases.map((base) => named(base)),
    " + ",
  );
  const role = mart.bases.length > 1 ? "are stacked, to give the rows" : "gives the rows";
  return h("ul", { class: "tree" }, h("li", {}, box(bases, role, mart.columns), branches(mart, null)));
}

/** @param {Doc.MartDesign} mart @param {string | null} parent @returns {Child} */
function branches(mart, parent) {
  const joins = mart.joins.filter((join) => join.parent === parent);
  const drawn = joins.map((join) => {
    const keys = join.on.map((pair) => [...new Set(pair)].join(" = ")).join(", ");
    const how = ["as ", code(join.role), ", on ", code(keys)];
    return h("li", {}, box(named(join.model), how, join.columns), branches(mart, join.role));
  });
  return joins.length > 0 && h("ul", {}, drawn);
}

/** @param {Child} name @param {Child} how @param {string[]} columns */
function box(name, how, columns) {
  const given = columns.length > 0 && h("p", {}, joined(columns.map(code)));
  return h("div", {}, h("p", {}, h("b", {}, name), " ", h("span", { class: "quiet" }, how)), given);
}
