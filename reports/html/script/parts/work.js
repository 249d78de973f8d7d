// Items of advice, as the rows of a list.

import { address } from "../address.js";
import { newsOf } from "../catalog.js";
import { data } from "../data.js";
import { h, joined } from "../dom.js";
import { capitalised, count } from "../format.js";
import { badge, section } from "./layout.js";
import { link, ownerLinks, unlinked } from "./links.js";
import { paged } from "./table.js";

/** @param {Doc.Item} item */
export function newsOfItem(item) {
  const ids = new Set([item.id, ...item.members.map((member) => member.advice.id)]);
  return [...ids].flatMap(newsOf);
}

/** @param {Doc.Item} item */
function isProvisional(item) {
  return item.members.some((member) => member.advice.is_provisional);
}

/** All that sets it apart from any open item. @param {Doc.Item} item */
export function statesOf(item) {
  const isPlanned = item.members.some((member) => data.plan.includes(member.advice.id));
  const news = newsOfItem(item).map((each) => each.state);
  const stillOpen = news.filter((state) => !["done", "withdrawn", "dismissed", "savings"].includes(state));
  const standing = {
    "in the plan": isPlanned,
    provisional: isProvisional(item),
    alternative: item.is_alternative,
  };
  return [
    ...new Set(stillOpen),
    ...Object.entries(standing).flatMap(([state, holds]) => (holds ? [state] : [])),
  ];
}

/** @param {Doc.Item} item */
export function itemRow(item) {
  const { category } = item.members[0].advice;
  const particulars = [
    h("b", { class: category }, capitalised(category)),
    item.members.length > 1 && count(item.members.length, "part"),
    `${item.confidence} confidence`,
    item.owners.length > 0 && ownerLinks(item.owners),
  ];
  return h(
    "li",
    {},
    h("span", { class: "rank" }, String(item.rank)),
    h(
      "div",
      {},
      h(
        "h3",
        {},
        link(address(item.id), unlinked(item.title)),
        statesOf(item).map((state) => [" ", badge(state)]),
      ),
      h("p", {}, unlinked(item.why)),
      h("p", { class: "quiet small" }, joined(particulars, " · ")),
    ),
    h(
      "div",
      { class: "gains" },
      item.gains.map((gain) => h("p", {}, capitalised(gain))),
    ),
  );
}

/** @param {Doc.News} news */
export function newsRow(news) {
  const title = h("h3", {}, link(news.address, unlinked(news.title)), " ", badge(news.state));
  return h("li", {}, h("span"), h("div", {}, title, h("p", {}, unlinked(news.detail))));
}

/** @param {(Doc.Item | Doc.News)[]} rows */
export function workList(rows, name = "advice") {
  const draw = (/** @type {typeof rows} */ shown) =>
    h(
      "ol",
      { class: "work" },
      shown.map((row) => ("members" in row ? itemRow(row) : newsRow(row))),
    );
  return rows.length > 0 && paged(name, rows, draw);
}

/** @param {Doc.Item[]} items */
export function adviceSection(items, title = "Advice that touches it") {
  return section(title, workList(items));
}
