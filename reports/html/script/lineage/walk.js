// What lies upstream or downstream of a node, and which of it is worth drawing.

import { merged } from "./graph.js";

/** @import { GraphNode } from "./graph.js" */
/**
 * @typedef {object} Stop
 * @property {GraphNode} node
 * @property {number} depth the longest way from the start, so that every edge points outwards
 * @property {number} weight the most asks that it, or anything beyond it, has
 * @property {{ stop: Stop, asks: number }[]} outwards
 */

/**
 * The stops by depth, from the start's own. Of each depth only the busiest are kept.
 * @param {GraphNode} start @param {"upstream" | "downstream"} direction @param {number} most
 */
export function walk(start, direction, most) {
  const stops = explored(start, direction);
  setDepths(stops);
  const byDepth = Map.groupBy(stops, (stop) => stop.depth);
  const reached = new Set(stops.slice(0, 1));
  const levels = [...byDepth.keys()]
    .sort((a, b) => a - b)
    .map((depth) => {
      const candidates = (byDepth.get(depth) ?? []).filter((stop) => reached.has(stop));
      const kept = candidates.sort((a, b) => b.weight - a.weight).slice(0, most);
      for (const { stop } of kept.flatMap((each) => each.outwards)) reached.add(stop);
      return kept;
    });
  const shown = levels.filter((level) => level.length);
  return { levels: shown, leftOut: stops.length - shown.flat().length };
}

/** Each before all that lie beyond it. An edge that closes a cycle is dropped.
 * @param {GraphNode} start @param {"upstream" | "downstream"} direction */
function explored(start, direction) {
  /** @type {Map<GraphNode, Stop>} */
  const finished = new Map();
  const entered = new Set();
  /** @param {GraphNode} node */
  const visit = (node) => {
    entered.add(node);
    const edges = merged(node[direction]());
    for (const edge of edges) if (!entered.has(edge.node)) visit(edge.node);
    const outwards = edges.flatMap(({ node, asks }) => {
      const stop = finished.get(node);
      return stop ? [{ stop, asks }] : [];
    });
    for (const { stop, asks } of outwards) stop.weight = Math.max(stop.weight, asks);
    const weight = outwards.reduce((most, { stop, asks }) => Math.max(most, asks || stop.weight), node.asks);
    finished.set(node, { node, depth: 0, weight, outwards });
  };
  visit(start);
  return [...finished.values()].reverse();
}

/** Dashboards stand together, after everything else. @param {Stop[]} stops */
function setDepths(stops) {
  for (const from of stops) {
    for (const { stop } of from.outwards) stop.depth = Math.max(stop.depth, from.depth + 1);
  }
  const isDashboard = (/** @type {Stop} */ stop) => stop.depth > 0 && stop.node.style === "dashboard";
  const last = stops.reduce((most, stop) => (isDashboard(stop) ? most : Math.max(most, stop.depth)), 0);
  for (const stop of stops.filter(isDashboard)) stop.depth = last + 1;
}
