// The embedded data, unpacked. ../document.py describes it.

import { byId } from "./dom.js";

/**
 * One reader's use of one thing. `age` is how many days before the window's end the last read was.
 * @typedef {{ who: Doc.Who, role: string, asks: number, days: number, age: number }} Reading
 */
/** @typedef {Doc.Column & { name: string, model: Doc.Model }} Column */

const lines = (await unzipped(byId("archive").textContent)).split("\n");

/** @type {Doc.Page} */
export const data = JSON.parse(lines[0]);

const roles = Object.keys(data.roles);
const lineOf = new Map(data.models.map((model, index) => [model, index + 1]));

/** @param {number[]} packed @returns {Reading[]} */
export function readings(packed) {
  const found = [];
  for (let at = 0; at < packed.length; at += 5) {
    const [who, role] = [data.readers[packed[at]], roles[packed[at + 1]]];
    found.push({ who, role, asks: packed[at + 2], days: packed[at + 3], age: packed[at + 4] });
  }
  return found;
}

/** @param {Column} column @returns {Reading[]} */
export function columnReadings(column) {
  const ofModel = readingsOf(column.model);
  const found = [];
  for (let at = 0; at < column.reads.length; at += 3) {
    const [place, asks, age] = column.reads.slice(at, at + 3);
    const { role } = ofModel[place];
    found.push({ ...ofModel[place], asks, age, role: role === "reads" && !asks ? "earlier" : role });
  }
  return found;
}

export const readingsOf = remembered((/** @type {Doc.Model} */ model) => readings(model.readings));

export const detailOf = remembered((/** @type {Doc.Model} */ model) => {
  /** @type {Doc.ModelDetail} */
  const { columns, dependents } = JSON.parse(lines[lineOf.get(model) ?? 0]);
  const named = columns.map((column, index) => ({ ...column, name: model.columns[index], model }));
  return { columns: /** @type {Column[]} */ (named), dependents };
});

/**
 * @template Key, Value
 * @param {(key: Key) => Value} make
 * @returns {(key: Key) => Value}
 */
export function remembered(make) {
  const made = new Map();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key);
  };
}

/** @param {string} base64 */
function unzipped(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}
