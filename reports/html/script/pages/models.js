// The lists of models, of joins and of tables outside dbt.

import { address } from "../address.js";
import { data, readings } from "../data.js";
import { h } from "../dom.js";
import { ageOf, number, WINDOW } from "../format.js";
import { filtered } from "../parts/filters.js";
import { badge, note, tabs } from "../parts/layout.js";
import { code, link, named } from "../parts/links.js";
import { peopleAmong } from "../parts/readings.js";
import { lastReadField, numberField, table, textField } from "../parts/table.js";

/** @import { Child } from "../dom.js" */

/** @param {string} current @param {string} title @param {Child} content */
function listPage(current, title, content) {
  const labels = { "#models": "Models", "#joins": "Joins", "#tables": "Outside dbt" };
  return [
    tabs(labels, current),
    h("h1", {}, title),
    note(`By demand. Asks and people are those ${WINDOW}.`),
    content,
  ];
}

export function modelsPage() {
  const list = filtered(data.models, {
    text: (model) => `${model.name} ${model.table ?? ""}`,
    facets: {
      layer: (model) => [model.layer],
      status: (model) => [model.status],
      owner: (model) => model.owners,
    },
    draw: modelTable,
  });
  return listPage("#models", "Models", list);
}

/** @param {Doc.Model[]} models */
export function modelTable(models) {
  const name = (/** @type {Doc.Model} */ model) => [
    named(model.name),
    model.status !== "live" && [" ", badge(model.status)],
  ];
  return table("models", models, [
    textField("Model", (model) => model.name, name),
    textField("Layer", (model) => model.layer),
    numberField("Asks", (model) => model.asks),
    numberField("People", (model) => model.people),
    lastReadField((model) => ageOf(model.last_read)),
    { label: "Unused columns", kind: "number", value: (model) => model.unused_columns, cell: strip },
  ]);
}

/** @param {Doc.Model} model */
function strip({ columns, held_columns: held, unused_columns: unused }) {
  const style = `--live:${columns.length - held - unused};--held:${held};--unused:${unused}`;
  return (
    columns.length > 0 && [
      `${number(unused)} of ${number(columns.length)}`,
      h("span", { class: "strip", style }),
    ]
  );
}

export function joinsPage() {
  const list = filtered(data.joins, {
    text: (join) => `${join.left} ${join.right} ${join.keys}`,
    facets: {},
    draw: (joins) => joinTable(joins),
  });
  return listPage("#joins", "Joins", list);
}

/** @param {Doc.Join[]} joins */
export function joinTable(joins, countsPeople = true) {
  const people = numberField("People", (/** @type {Doc.Join} */ join) =>
    peopleAmong(readings(join.readings)),
  );
  const pair = (/** @type {Doc.Join} */ { left, right }) =>
    link(address("join", left, right), code(left), " to ", code(right));
  return table("joins", joins, [
    textField("Join", (join) => `${join.left} ${join.right}`, pair),
    textField(
      "On",
      (join) => join.keys,
      (join) => code(join.keys),
    ),
    numberField("By hand", (join) => join.asks - join.bi_asks),
    numberField("In BI tools", (join) => join.bi_asks),
    ...(countsPeople ? [people] : []),
  ]);
}

export function tablesPage() {
  const draw = (/** @type {Doc.Table[]} */ rows) =>
    table("tables", rows, [
      textField(
        "Table",
        (each) => each.name,
        (each) => link(address("table", each.name), code(each.name)),
      ),
      numberField("Asks", (each) => each.asks),
      numberField("People", (each) => each.people),
      lastReadField((each) => ageOf(each.last_read)),
    ]);
  return listPage(
    "#tables",
    "Tables outside dbt",
    filtered(data.tables, { text: (each) => each.name, facets: {}, draw }),
  );
}
