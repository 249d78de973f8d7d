// Figures and dates, as ../../formatting.py writes them.

import { data } from "./data.js";

const DAY = 86_400_000;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const end = Date.parse(data.window.end);

export const number = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;

/** @param {number} amount @param {string} noun */
export function count(amount, noun, plural = `${noun}s`) {
  return `${number(amount)} ${amount === 1 ? noun : plural}`;
}

/** @param {number} amount */
export function money(amount) {
  return data.money.replace("0.00", Math.abs(amount) < 10 ? amount.toFixed(2) : number(amount));
}

/** @param {number | null} age */
export function day(age) {
  if (age === null) return "not seen";
  const date = new Date(end - age * DAY);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]} ${date.getUTCFullYear()}`;
}

/** In days before the window's end. @param {string | null} date */
export function ageOf(date) {
  return date === null ? null : Math.round((end - Date.parse(date)) / DAY);
}

export const WINDOW = `in the ${count((ageOf(data.window.start) ?? 0) + 1, "day")} to ${day(0)}`;

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} clause */
export function sentence(clause) {
  return clause && `${capitalised(clause).replace(/\.$/, "")}.`;
}

/** @template Row @param {Row[]} rows @param {(row: Row) => number} value */
export function sum(rows, value) {
  return rows.reduce((total, row) => total + value(row), 0);
}
