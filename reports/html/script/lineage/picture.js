// Lineage as a picture: links, laid over the edges between them.

import { choose, chosen } from "../address.js";
import { byId, fill, h, svg } from "../dom.js";
import { note, section } from "../parts/layout.js";
import { layout, NODE_HEIGHT } from "./layout.js";
import { walk } from "./walk.js";

/** @import { GraphNode } from "./graph.js" */
/** @import { Route, Slot } from "./layout.js" */
/** @typedef {{ slots: Slot[], left: number, width: number }} Column */

const FIRST_IN_A_LEVEL = 6;
const MORE_IN_A_LEVEL = 20;
const BETWEEN_LEVELS = 34;
const THICKEST = 7;
const INK = 80; // shared among the lines, so that many do not run together
const MARGIN = 16; // the frame's padding
const SMALLEST_ZOOM = 0.85; // a picture that needs less scrolls

/** @param {GraphNode} start */
export function lineageSection(start, remark = "") {
  const [holder, more] = [h("div"), h("button", {}, "The nearest and busiest are shown. Show more")];
  const most = () => Number(chosen("lineage")) || FIRST_IN_A_LEVEL;
  const draw = () => {
    const [up, down] = [walk(start, "upstream", most()), walk(start, "downstream", most())];
    fill(holder, picture(layout(up.levels), layout(down.levels)));
    more.hidden = up.isWhole && down.isWhole;
    return up.levels.length + down.levels.length > 2;
  };
  more.onclick = () => {
    choose("lineage", String(most() + MORE_IN_A_LEVEL));
    draw();
  };
  const key = note(
    `From sources to dashboards. A thicker line serves more asks, and a dashed one none. ${remark}`,
  );
  return draw() && section("Lineage", key, holder, more);
}

/** @param {ReturnType<typeof layout>} up @param {ReturnType<typeof layout>} down */
function picture(up, down) {
  const middle = up.columns.length - 1;
  const columns = measured([...up.columns.slice(1).reverse(), ...down.columns]);
  const reach = columns.flatMap(({ slots }) => slots).reduce((most, { y }) => Math.max(most, Math.abs(y)), 0);
  const last = columns[columns.length - 1];
  const [width, height] = [last.left + last.width, 2 * reach + NODE_HEIGHT + 8];

  const edges = [
    ...carried(up.routes, down.columns[0][0].stop.weight).map((edge) => ({ ...edge, sign: -1 })),
    ...down.routes.map((route) => ({ route, sign: 1, asks: route.asks || beyond(route) })),
  ];
  const busiest = edges.reduce((most, { asks }) => Math.max(most, asks), 1);
  const thickest = Math.min(Math.max(INK / edges.length, 2.5), THICKEST);
  const lines = edges.map(({ route, sign, asks }) => {
    const d = path(route, (level) => columns[middle + sign * level], sign);
    const thickness = 1 + (thickest - 1) * Math.sqrt(asks / busiest);
    return { route, line: svg("path", { d, "stroke-width": thickness.toFixed(1), class: !asks && "idle" }) };
  });
  /** @param {GraphNode | null} node */
  const light = (node) => {
    for (const { route, line } of lines)
      line.classList.toggle(
        "lit",
        [route.from.node, route.to.node].some((end) => end === node),
      );
  };

  const boxes = columns.flatMap((column, index) =>
    column.slots
      .filter((slot) => !slot.isLane)
      .map((slot) => box(slot, column, height / 2, index === middle, light)),
  );
  const viewBox = `0 ${-height / 2} ${width} ${height}`;
  const drawing = svg(
    "svg",
    { viewBox, width, height, "aria-hidden": "true" },
    lines.map(({ line }) => line),
  );
  const zoom = Math.min(Math.max((byId("view").clientWidth - 2 * MARGIN) / width, SMALLEST_ZOOM), 1);
  const canvas = h("div", { style: `width:${width}px;height:${height}px;zoom:${zoom}` }, drawing, boxes);
  const frame = h("div", { class: "lineage scroll", role: "group", "aria-label": "Lineage" }, canvas);
  requestAnimationFrame(() => {
    frame.scrollLeft =
      MARGIN + zoom * (columns[middle].left + columns[middle].width / 2) - frame.clientWidth / 2;
  });
  return frame;
}

/**
 * Upstream, an edge carries the asks of the busiest thing that it feeds, however indirectly.
 * @param {Route[]} routes from the start outwards @param {number} served by the start
 */
function carried(routes, served) {
  const most = new Map();
  return routes.map((route) => {
    const asks = route.asks || Math.max(route.from.node.asks, most.get(route.from) ?? served);
    most.set(route.to, Math.max(asks, most.get(route.to) ?? 0));
    return { route, asks };
  });
}

/** What is saved in a dashboard, and never run, carries nothing. @param {Route} route */
function beyond({ to }) {
  return to.node.style === "dashboard" ? 0 : to.weight;
}

/** Each as wide as its longest name. @param {Slot[][]} levels @returns {Column[]} */
function measured(levels) {
  let left = 0;
  return levels.map((slots) => {
    const nodes = slots.filter((slot) => !slot.isLane).map((slot) => slot.stop.node);
    const text = nodes.reduce(
      (most, { name, note }) => Math.max(most, 6.8 * name.length, 5.6 * note.length),
      60,
    );
    const column = { slots, left, width: Math.min(Math.round(text) + 22, 280) };
    left += column.width + BETWEEN_LEVELS;
    return column;
  });
}

/** @param {Route} route @param {(level: number) => Column} columnAt @param {number} sign 1 if it runs to the right */
function path({ slots, level }, columnAt, sign) {
  const steps = slots.map(({ y, isLane }, index) => {
    const { left, width } = columnAt(level + index);
    const [near, far] = sign > 0 ? [left, left + width] : [left + width, left];
    if (index === 0) return `M${far} ${y}`;
    const bend = near - (sign * BETWEEN_LEVELS) / 2;
    return `C${bend} ${slots[index - 1].y} ${bend} ${y} ${near} ${y}${isLane ? `H${far}` : ""}`;
  });
  return steps.join("");
}

/** @param {Slot} slot @param {Column} column @param {number} middle @param {boolean} isStart @param {(node: GraphNode | null) => void} light */
function box({ stop: { node }, y }, { left, width }, middle, isStart, light) {
  const style = `left:${left}px;top:${middle + y - NODE_HEIGHT / 2}px;width:${width}px;height:${NODE_HEIGHT}px`;
  const attributes = { href: node.href, class: node.style, style, "aria-current": isStart && "page" };
  const element = h("a", attributes, h("b", {}, node.name), " ", h("span", {}, node.note));
  element.onpointerenter = element.onfocus = () => light(node);
  element.onpointerleave = element.onblur = () => light(null);
  return element;
}
