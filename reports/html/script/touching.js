// The advice that touches a thing.

import { indexed } from "./catalog.js";
import { data, readings } from "./data.js";

/** @import { Column } from "./data.js" */
/** @import { Reader } from "./catalog.js" */

/** Of a model, or of a table outside dbt. */
export const adviceOn = indexed(data.items, (item) => item.members.flatMap(involved));

/** @param {Column} column */
export function adviceOnColumn({ model, name }) {
  return adviceOn(model.name).filter((item) =>
    item.members.some(
      ({ removes, touches }) => removes[model.name]?.length === 0 || touches[model.name]?.includes(name),
    ),
  );
}

/** @param {string} left @param {string} right */
export function adviceOnJoin(left, right) {
  const hasBoth = (/** @type {Doc.Member} */ member) =>
    [left, right].every((name) => involved(member).includes(name));
  return adviceOn(left).filter((item) => item.members.some(hasBoth));
}

/** That which is about their queries, which they would notice, or which changes what they have saved. @param {Reader} reader */
export function adviceForReader({ identities, saved }) {
  const isTheirs = (/** @type {Doc.Member} */ member) =>
    readings([...member.readings, ...member.bystanders]).some(({ who }) => identities.has(who)) ||
    (saved && Object.hasOwn(saved.needs, member.advice.model));
  return data.items.filter((item) => item.members.some(isTheirs));
}

/** @param {Doc.Member} member */
function involved({ touches }) {
  return Object.keys(touches);
}
