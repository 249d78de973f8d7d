// A table that sorts, and shows long lists a part at a time. The address remembers both.

import { choose, chosen } from "../address.js";
import { fill, h } from "../dom.js";
import { day, number } from "../format.js";

/** @import { Child } from "../dom.js" */
/**
 * @template Row
 * @typedef {object} Field
 * @property {string} label
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => string | number} [value] by which it sorts
 * @property {"number" | "bar" | "date" | "prose"} [kind]
 */

const FIRST_ROWS = 30;
const MORE_ROWS = 200;

/**
 * @template Row
 * @param {string} name in the address
 * @param {Row[]} rows
 * @param {Field<Row>[]} fields
 */
export function table(name, rows, fields) {
  const holder = h("div");
  const largest = fields.map(({ kind, value }) =>
    kind === "bar" && value ? rows.reduce((most, row) => Math.max(most, Number(value(row))), 1) : 0,
  );

  /** @param {Row} row @param {number} index */
  const cell = (row, index) => {
    const { label, kind, value, cell } = fields[index];
    const style = largest[index] > 0 && `--share:${Number(value?.(row)) / largest[index]}`;
    return h("td", { class: kind, "data-label": label, style }, cell(row));
  };

  /** @param {string} order */
  const sortBy = (order) => {
    choose(`${name}-sort`, order);
    draw();
    /** @type {HTMLElement | null} */ (holder.querySelector("[aria-sort] button"))?.focus();
  };

  const draw = () => {
    const order = chosen(`${name}-sort`);
    const head = h(
      "tr",
      {},
      fields.map((field) => header(field, order, sortBy)),
    );
    const drawRows = (/** @type {Row[]} */ shown) => {
      const body = shown.map((row) =>
        h(
          "tr",
          {},
          fields.map((_, index) => cell(row, index)),
        ),
      );
      return h("table", { class: "list" }, h("thead", {}, head), h("tbody", {}, body));
    };
    fill(holder, paged(name, sorted(rows, fields, order), drawRows));
  };
  draw();
  return rows.length > 0 && holder;
}

/**
 * @template Row
 * @param {string} name in the address
 * @param {Row[]} rows
 * @param {(shown: Row[]) => Child} drawRows
 */
export function paged(name, rows, drawRows) {
  const [holder, more] = [h("div"), h("button")];
  const limit = () => Number(chosen(`${name}-rows`)) || FIRST_ROWS;
  const draw = () => {
    const left = rows.length - limit();
    fill(holder, drawRows(rows.slice(0, limit())));
    fill(more, left > MORE_ROWS ? `Show ${MORE_ROWS} more of ${number(left)}` : `Show ${number(left)} more`);
    if (left <= 0) more.remove();
  };
  more.onclick = () => {
    choose(`${name}-rows`, String(limit() + MORE_ROWS));
    draw();
  };
  draw();
  return [holder, rows.length > limit() && more];
}

/** @template Row @param {string} label @param {(row: Row) => number} value @returns {Field<Row>} */
export function numberField(label, value) {
  return { label, value, kind: label === "Asks" ? "bar" : "number", cell: (row) => number(value(row)) };
}

/** @template Row @param {(row: Row) => number | null} age @returns {Field<Row>} */
export function lastReadField(age) {
  return {
    label: "Last read",
    kind: "date",
    cell: (row) => day(age(row)),
    value: (row) => -(age(row) ?? 1e6),
  };
}

/** @template Row @param {string} label @param {(row: Row) => string} value @param {(row: Row) => Child} cell @returns {Field<Row>} */
export function textField(label, value, cell = value) {
  return { label, value, cell };
}

/** @param {{ label: string }} field */
function keyOf({ label }) {
  return label.toLowerCase().split(" ")[0];
}

/** @template Row @param {Field<Row>} field @param {string} order @param {(order: string) => void} sortBy */
function header(field, order, sortBy) {
  if (!field.value) return h("th", { scope: "col", class: field.kind }, field.label);
  const [up, down] = [keyOf(field), `-${keyOf(field)}`];
  const [first, second] = field.kind ? [down, up] : [up, down];
  const button = h("button", {}, field.label);
  button.onclick = () => sortBy(order === first ? second : first);
  const direction = { [up]: "ascending", [down]: "descending" }[order];
  return h("th", { scope: "col", class: field.kind, "aria-sort": direction }, button);
}

/** @template Row @param {Row[]} rows @param {Field<Row>[]} fields @param {string} order */
function sorted(rows, fields, order) {
  const value = fields.find((field) => keyOf(field) === order.replace(/^-/, ""))?.value;
  if (!value) return rows;
  const sign = order.startsWith("-") ? -1 : 1;
  const keyed = rows.map((row) => ({ row, key: value(row) }));
  return keyed.sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key))).map(({ row }) => row);
}
