// Where each node goes, on one side of the start. An edge that skips a level gets a lane of its own in it,
// so that it never seems to end at a node that it only passes.

import { sum } from "../format.js";

/** @import { Stop } from "./walk.js" */
/** @typedef {{ stop: Stop, isLane: boolean, y: number, inner: Slot[] }} Slot  a lane carries the edges of `stop` */
/** @typedef {{ from: Stop, to: Stop, asks: number, slots: Slot[], level: number }} Route  from `level` outwards */

export const NODE_HEIGHT = 44;
const GAP = 10;

/** Each `y` is the middle of a slot, and the start's is 0. @param {Stop[][]} levels */
export function layout(levels) {
  /** @type {Slot[][]} */
  const columns = levels.map((level) => level.map((stop) => ({ stop, isLane: false, y: 0, inner: [] })));
  const places = new Map(
    columns.flatMap((slots, level) => slots.map((slot) => [slot.stop, { slot, level }])),
  );
  /** @type {Route[]} */
  const routes = [];
  for (const [from, start] of places) {
    for (const { stop: to, asks } of from.outwards) {
      const end = places.get(to);
      if (!end) continue;
      const lanes = columns.slice(start.level + 1, end.level).map((column) => laneOf(from, column));
      const slots = [start.slot, ...lanes, end.slot];
      for (let at = 1; at < slots.length; at++) slots[at].inner.push(slots[at - 1]);
      routes.push({ from, to, asks, slots, level: start.level });
    }
  }
  for (const column of columns.slice(1)) stack(column);
  return { columns, routes };
}

/** @param {Stop} stop @param {Slot[]} column */
function laneOf(stop, column) {
  const known = column.find((slot) => slot.isLane && slot.stop === stop);
  const lane = known ?? { stop, isLane: true, y: 0, inner: [] };
  if (!known) column.push(lane);
  return lane;
}

/** Each near what it is joined to, so that few edges cross. @param {Slot[]} column */
function stack(column) {
  for (const slot of column) slot.y = sum(slot.inner, (inner) => inner.y) / (slot.inner.length || 1);
  const height = (/** @type {Slot} */ slot) => (slot.isLane ? 0 : NODE_HEIGHT) + GAP;
  let top = -sum(column, height) / 2;
  for (const slot of column.sort((a, b) => a.y - b.y)) {
    slot.y = top + height(slot) / 2;
    top += height(slot);
  }
}
