// Code to read and commands to copy.

import { data } from "../data.js";
import { fill, h } from "../dom.js";

/** @param {string} label @param {string | null | undefined} text */
export function snippet(label, text) {
  return text && copyable(label, h("pre", { tabindex: 0 }, text));
}

/** One for each file, with the SQL first. @param {string} diff */
export function diffSnippets(diff) {
  const files = diff.split(/^(?=--- .*\n\+\+\+ .*\n@@ )/m).map((text) => {
    const path = text.match(/^(?:---|\+\+\+) [ab]\/(.*)/m)?.[1] ?? "";
    return { text, path };
  });
  files.sort((a, b) => Number(b.path.endsWith(".sql")) - Number(a.path.endsWith(".sql")));
  return files.map(({ text, path }) => {
    const lines = text.split(/(?<=\n)/).map((line) => h("span", { class: styleOf(line) }, line));
    return copyable(path, h("pre", { tabindex: 0 }, lines));
  });
}

/** With the options of the run that made the report. @param {string} label @param {string[]} words */
export function command(label, ...words) {
  return copyable(label, h("pre", { class: "command" }, commandLine(words)));
}

/** A dismissal is worth no more than its reason, so there is no command without one. @param {string} label @param {string} id */
export function dismissal(label, id) {
  const reason = h("input", { type: "text", placeholder: "Your reason" });
  const holder = h("div");
  reason.oninput = () => {
    const text = reason.value.trim();
    fill(holder, text && command("Then run", "dismiss", id, "--reason", text));
  };
  return [h("label", { class: "reason" }, h("span", {}, label), reason), holder];
}

/** @param {string[]} words */
function commandLine(words) {
  const quoted = words.map((word) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`,
  );
  // A control character could act on the terminal that it is pasted into.
  return ["advisor", ...quoted, data.arguments]
    .join(" ")
    .trim()
    .replace(/\p{Cc}/gu, "\ufffd");
}

/** @param {string} label @param {HTMLPreElement} pre */
function copyable(label, pre) {
  const button = h("button", { "aria-live": "polite" }, "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(pre.textContent);
      fill(button, "Copied");
    } catch {
      getSelection()?.selectAllChildren(pre); // a page served over plain HTTP has no clipboard
      fill(button, "Selected");
    }
  };
  return h("figure", { class: "snippet" }, h("figcaption", {}, label, button), pre);
}

/** @param {string} line */
function styleOf(line) {
  if (/^(\+\+\+|---|@@|diff) /.test(line)) return "quiet";
  return { "+": "added", "-": "removed" }[line[0]];
}
