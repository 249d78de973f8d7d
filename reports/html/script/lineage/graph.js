// Models, columns and dashboards as the nodes of one graph, whose edges are found as it is walked.

import { address } from "../address.js";
import { childrenOf, dashboardOf, findColumn, models, savedOn } from "../catalog.js";
import { columnReadings, detailOf, readingsOf, remembered } from "../data.js";
import { count, sum } from "../format.js";
import { isAsking } from "../parts/readings.js";

/** @import { Column, Reading } from "../data.js" */
/** @import { Reader } from "../catalog.js" */
/** @typedef {{ node: GraphNode, asks?: number }} Edge  with the asks that run along it, where they are known */
/**
 * @typedef {object} GraphNode
 * @property {string} name
 * @property {string} note
 * @property {string} href
 * @property {string} style
 * @property {number} asks
 * @property {() => Edge[]} upstream
 * @property {() => Edge[]} downstream
 */

/** @type {(model: Doc.Model) => GraphNode} */
export const modelNode = remembered((model) => ({
  name: model.name,
  note: noted(model.layer, model),
  href: address("model", model.name),
  style: `${model.layer} ${model.status}`,
  asks: model.asks,
  upstream: () => toModels(model.parents),
  downstream: () => [
    ...childrenOf(model.name).map((child) => ({ node: modelNode(child) })),
    ...toDashboards(readingsOf(model), savedOn(model.name)),
  ],
}));

/** @type {(column: Column) => GraphNode} */
export const columnNode = remembered((column) => ({
  name: column.name,
  note: noted(column.model.name, column),
  href: address("column", column.model.name, column.name),
  style: `${column.model.layer} ${column.status}`,
  asks: column.asks,
  upstream: () => toColumns(column.sources.map(([model, name]) => findColumn(model, name))),
  downstream: () => [
    ...toColumns(fedBy(column)),
    ...toDashboards(columnReadings(column), savedNeeding(column)),
  ],
}));

/** @type {(dashboard: Reader) => GraphNode} */
export const dashboardNode = remembered((dashboard) => ({
  name: dashboard.name,
  note: dashboard.tool ?? "exposure",
  href: dashboard.href,
  style: "dashboard",
  asks: 0,
  upstream: () => [
    ...dashboard.reads.filter(isAsking).map(({ model, asks }) => ({ node: modelNode(model), asks })),
    ...toModels(Object.keys(dashboard.saved?.needs ?? {})),
  ],
  downstream: () => [],
}));

/** An exposure names no columns, so it may need any. @param {Column} column */
export function savedNeeding({ model, name }) {
  return savedOn(model.name).filter(
    (each) => each.content.kind === "exposure" || each.needs[model.name].includes(name),
  );
}

/** The asks that run along all edges between two nodes. @param {Edge[]} edges */
export function merged(edges) {
  const byNode = Map.groupBy(edges, (edge) => edge.node);
  return [...byNode].map(([node, same]) => ({ node, asks: sum(same, (edge) => edge.asks ?? 0) }));
}

/** @param {Column} column */
function fedBy({ model, name }) {
  const columns = childrenOf(model.name).flatMap((child) => detailOf(child).columns);
  return columns.filter((each) =>
    each.sources.some(([from, source]) => from === model.name && source === name),
  );
}

/** @param {string[]} names */
function toModels(names) {
  return names.flatMap((name) => models.get(name) ?? []).map((model) => ({ node: modelNode(model) }));
}

/** @param {(Column | undefined)[]} columns */
function toColumns(columns) {
  return columns.flatMap((column) => (column ? [{ node: columnNode(column) }] : []));
}

/** @param {Reading[]} readings @param {Doc.Saved[]} saved @returns {Edge[]} */
function toDashboards(readings, saved) {
  return [
    ...readings
      .filter(isAsking)
      .flatMap(({ who, asks }) =>
        who.dashboard ? [{ node: dashboardNode(dashboardOf(who.tool, who.dashboard)), asks }] : [],
      ),
    ...saved.map(({ content }) => ({ node: dashboardNode(dashboardOf(content.tool, content.name)) })),
  ];
}

/** @param {string} place @param {{ asks: number, status: string }} part */
function noted(place, { asks, status }) {
  return [place, asks && count(asks, "ask"), status !== "live" && status].filter(Boolean).join(" · ");
}
