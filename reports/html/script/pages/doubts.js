// What stands in the way of cuts, by the step that settles it.

import { address } from "../address.js";
import { doubts } from "../catalog.js";
import { data } from "../data.js";
import { h, joined } from "../dom.js";
import { sentence } from "../format.js";
import { facts, heading, lead, list, note, section } from "../parts/layout.js";
import { columnLink, link, named, prose, unlinked } from "../parts/links.js";
import { dismissal } from "../parts/snippets.js";
import { paged, table, textField } from "../parts/table.js";
import { adviceSection } from "../parts/work.js";
import { adviceTabs } from "./advice.js";

export function doubtsPage() {
  const steps = paged("steps", data.steps, (shown) => shown.map(stepEntry));
  return [
    adviceTabs("#doubts"),
    h("h1", {}, "What is in doubt"),
    lead(
      doubts.size
        ? "What is unexplained holds a cut, or leaves it provisional."
        : "No doubt stands in the way of a cut.",
    ),
    steps,
    heldSection(data.held),
  ];
}

/** @param {Doc.Step} step @param {number} index */
function stepEntry({ doubts, remedy, gain }, index) {
  const entry = (/** @type {Doc.Doubt} */ doubt) =>
    link(address("doubt", doubt.id), unlinked(sentence(doubt.reason)));
  const reasons = paged(`step${index}`, doubts.map(entry), list);
  return h(
    "article",
    { class: "card" },
    reasons,
    h("p", {}, h("b", {}, "To settle: "), prose(remedy), ` ${gain}`),
  );
}

/** @param {string} id */
export function doubtPage(id) {
  const { doubt, step } = doubts.get(id) ?? {};
  if (!doubt || !step) return null;
  const effect = doubt.effect === "holds" ? "holds cuts" : "leaves cuts provisional";
  return [
    heading([link("#doubts", "Doubts"), effect], unlinked(sentence(doubt.reason))),
    lead(h("b", {}, "To settle it: "), prose(doubt.remedy), ` ${step.gain}`),
    facts({ Reaches: doubt.models.length ? joined(doubt.models.map((name) => named(name))) : "Every cut" }),
    dismissal("If you know that it is harmless, dismiss it", id),
    heldSection(data.held.filter((held) => held.doubt === id)),
    adviceSection(
      data.items.filter((item) => item.doubts.includes(id)),
      "Cuts that it leaves provisional",
    ),
  ];
}

/** @param {Doc.Held[]} cuts */
export function heldSection(cuts) {
  const what = (/** @type {Doc.Held} */ { model, columns }) =>
    columns.length ? joined(columns.map((column) => columnLink(model, column))) : "the whole model";
  const why = (/** @type {Doc.Held} */ { reason, doubt }) => [
    prose(sentence(reason)),
    doubt && doubts.has(doubt) && [" ", link(address("doubt", doubt), "Settle it")],
  ];
  const rows = table("held", cuts, [
    textField(
      "Model",
      (held) => held.model,
      (held) => named(held.model),
    ),
    { label: "What is held", kind: "prose", cell: what },
    { label: "Why", kind: "prose", cell: why },
  ]);
  return (
    rows && section("Held cuts", note("The log suggests these cuts, but they cannot be shown safe."), rows)
  );
}
