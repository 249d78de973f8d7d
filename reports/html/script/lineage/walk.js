// What lies upstream or downstream of a node, and which of it is worth drawing.

import { merged } from "./graph.js";

/** @import { GraphNode } from "./graph.js" */
/** @typedef {Map<GraphNode, { node: GraphNode, asks: number }[]>} Edges */
/**
 * @typedef {object} Stop
 * @property {GraphNode} node
 * @property {number} depth the longest way from the start, so that every edge points outwards
 * @property {number} weight the most asks that it, or anything beyond it, has
 * @property {{ stop: Stop, asks: number }[]} outwards
 */

/**
 * The stops by depth, from the start's own: the `most` busiest of each depth, to twice that many depths.
 * @param {GraphNode} start @param {"upstream" | "downstream"} direction @param {number} most
 */
export function walk(start, direction, most) {
  const farthest = 2 * most;
  const stops = inOrder(start, nearby(start, direction, farthest + 1));
  setDepths(stops);
  const byDepth = Map.groupBy(
    stops.filter((stop) => stop.depth <= farthest || isDashboard(stop)),
    (stop) => stop.depth,
  );
  const reached = new Set(stops.slice(0, 1));
  const levels = [];
  for (const depth of [...byDepth.keys()].sort((a, b) => a - b)) {
    const candidates = (byDepth.get(depth) ?? []).filter((stop) => reached.has(stop));
    const kept = candidates.sort((a, b) => b.weight - a.weight).slice(0, most);
    for (const { stop } of kept.flatMap((each) => each.outwards)) reached.add(stop);
    if (kept.length) levels.push(kept);
  }
  return { levels, isWhole: levels.flat().length === stops.length };
}

/** @param {GraphNode} start @param {"upstream" | "downstream"} direction @param {number} steps */
function nearby(start, direction, steps) {
  /** @type {Edges} */
  const edges = new Map();
  let rim = new Set([start]);
  for (let step = 0; step < steps && rim.size; step++) {
    for (const node of rim) edges.set(node, merged(node[direction]()));
    const next = [...rim].flatMap((node) => edges.get(node) ?? []).map((edge) => edge.node);
    rim = new Set(next.filter((node) => !edges.has(node)));
  }
  return edges;
}

/** Each before all that lie beyond it. An edge that closes a cycle is dropped.
 * @param {GraphNode} start @param {Edges} allEdges */
function inOrder(start, allEdges) {
  /** @type {Map<GraphNode, Stop>} */
  const finished = new Map();
  const entered = new Set();
  /** @param {GraphNode} node */
  const visit = (node) => {
    entered.add(node);
    const edges = allEdges.get(node) ?? [];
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
  const last = stops.reduce((most, stop) => (isDashboard(stop) ? most : Math.max(most, stop.depth)), 0);
  for (const stop of stops.filter(isDashboard)) stop.depth = last + 1;
}

/** @param {Stop} stop */
function isDashboard({ depth, node }) {
  return depth > 0 && node.style === "dashboard";
}
