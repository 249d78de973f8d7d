// The work list, the week's news, and each rule's manual.

import { address, choose, chosen } from "../address.js";
import { doubts, rules } from "../catalog.js";
import { data } from "../data.js";
import { h } from "../dom.js";
import { count, money, sum } from "../format.js";
import { choice, filtered } from "../parts/filters.js";
import { heading, note, tabs } from "../parts/layout.js";
import { prose } from "../parts/links.js";
import { adviceSection, statesOf, workList } from "../parts/work.js";

/** @typedef {Doc.Item | Doc.News} Row */

const CLOSED = ["done", "withdrawn", "dismissed"];

/** @param {string} current */
export function adviceTabs(current) {
  const news = data.news.length > 0 && { "#news": "News" };
  return tabs({ "#recommendations": "Work list", ...news, "#doubts": `Doubts (${doubts.size})` }, current);
}

export function workListPage() {
  const closed = data.news.filter((news) => CLOSED.includes(news.state));
  /** @param {(item: Doc.Item) => string} value */
  const ofItem = (value) => (/** @type {Row} */ row) => ("members" in row ? [value(row)] : []);
  /** @type {Row[]} */
  const rows = [...data.items, ...closed];
  const list = filtered(rows, {
    text: (row) => [row.id, row.title, ...("members" in row ? row.members.map(textOf) : [])].join(" "),
    facets: {
      kind: ofItem((item) => item.members[0].advice.category),
      rule: ofItem((item) => item.members[0].advice.rule),
      owner: (row) => row.owners,
      confidence: ofItem((item) => item.confidence),
      state: (row) => ("members" in row ? ["open", ...statesOf(row)] : [row.state]),
    },
    draw: results,
  });
  return [
    adviceTabs("#recommendations"),
    h("h1", {}, "What to do"),
    rows.length ? list : h("p", {}, data.no_advice),
  ];
}

/** @param {Doc.Member} member */
function textOf({ advice }) {
  return [advice.id, advice.title, ...advice.columns, ...advice.related].join(" ");
}

/** @param {Row[]} rows @param {() => void} redraw */
function results(rows, redraw) {
  if (CLOSED.includes(chosen("state"))) return workList(rows);
  const open = rows.filter((row) => "members" in row);
  const worthwhile = open.filter((item) => item.is_listed);
  const shown = chosen("small") || chosen("q") ? open : worthwhile;
  if (chosen("order") === "savings") shown.sort((a, b) => b.savings - a.savings);
  const savings = sum(shown, (item) => item.savings);
  const tally =
    count(shown.length, "item") + (savings > 0 ? `, which would save ${money(savings)} a month` : "");
  const order = choice(
    "order",
    "Order",
    [
      ["", "By rank"],
      ["savings", "By savings"],
    ],
    () => {
      redraw();
      document.getElementsByName("order")[0].focus();
    },
  );
  const top = h("div", { class: "tally" }, h("p", { role: "status" }, tally), order);
  return (
    open.length > 0 && [
      top,
      workList(shown),
      shown.length < open.length && trivia(open.length - shown.length, redraw),
    ]
  );
}

/** @param {number} hidden @param {() => void} redraw */
function trivia(hidden, redraw) {
  const button = h("button", {}, `Show ${count(hidden, "more item")}`);
  button.onclick = () => {
    choose("small", "shown");
    redraw();
  };
  const small = data.trivia && [" They include ", prose(data.trivia)];
  return [note("Alternatives to other items, and items that are worth little, are left out.", small), button];
}

export function newsPage() {
  const list = filtered(data.news, {
    text: (news) => `${news.id} ${news.title} ${news.detail}`,
    facets: { state: (news) => [news.state], owner: (news) => news.owners },
    draw: (rows) => workList(rows),
  });
  return [adviceTabs("#news"), h("h1", {}, "What has changed"), list];
}

/** @param {string} name */
export function rulePage(name) {
  const rule = rules.get(name);
  if (!rule) return null;
  const [summary, ...paragraphs] = rule.text.split("\n\n");
  const found = data.items.filter((item) => item.members[0].advice.rule === name);
  return [
    heading([h("a", { href: address("recommendations") }, "Advice"), "rule"], name),
    h("p", { class: "lead" }, prose(summary)),
    paragraphs.map((paragraph) => h("p", {}, prose(paragraph))),
    adviceSection(found, "What it found"),
  ];
}
