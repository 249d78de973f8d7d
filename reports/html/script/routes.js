// Which page an address means, and under which of the header's links it stands.

import { currentPlace } from "./address.js";
import { h } from "./dom.js";
import { newsPage, rulePage, workListPage } from "./pages/advice.js";
import { doubtPage, doubtsPage } from "./pages/doubts.js";
import { itemPage } from "./pages/item.js";
import { columnPage, joinPage, modelPage, tablePage } from "./pages/model.js";
import { joinsPage, modelsPage, tablesPage } from "./pages/models.js";
import { dashboardPage, ownerPage, readerPage } from "./pages/reader.js";
import { dashboardsPage, ownersPage, readersPage } from "./pages/readers.js";
import { searchPage } from "./pages/search.js";
import { code } from "./parts/links.js";

/** @import { Child } from "./dom.js" */
/** @typedef {(...names: string[]) => Child} Draw  gives null for a name that the report lacks */

/** The templates write these. */
const WRITTEN = ["overview", "demand", "trust"];

/** @type {Record<string, Record<string, Draw>>} */
const SECTIONS = {
  recommendations: {
    recommendations: workListPage,
    news: newsPage,
    doubts: doubtsPage,
    doubt: doubtPage,
    rule: rulePage,
  },
  models: {
    models: modelsPage,
    model: modelPage,
    column: columnPage,
    joins: joinsPage,
    join: joinPage,
    tables: tablesPage,
    table: tablePage,
  },
  readers: {
    readers: readersPage,
    reader: readerPage,
    dashboards: dashboardsPage,
    dashboard: dashboardPage,
    owners: ownersPage,
    owner: ownerPage,
  },
  search: { search: searchPage },
};

/** @returns {{ section: string, content?: Child }} with no content if the templates wrote it */
export function currentPage() {
  const { path, kind, names } = currentPlace();
  if (WRITTEN.includes(path)) return { section: path };
  const [section, pages] = Object.entries(SECTIONS).find(([, pages]) => Object.hasOwn(pages, kind)) ?? [];
  const content = pages ? pages[kind](...names) : itemPage(path);
  return { section: section ?? "recommendations", content: content ?? missing(path, names) };
}

/** @param {string} path @param {string[]} names */
function missing(path, names) {
  const href = `#search?${new URLSearchParams({ q: names.at(-1) || path })}`;
  return [
    h("h1", {}, "This is not in the report"),
    h("p", { class: "lead", role: "alert" }, "There is nothing at ", code(path), "."),
    h(
      "p",
      {},
      "It may have been done, dismissed, renamed or removed since the link was made, or left out by --select.",
    ),
    h(
      "p",
      {},
      h("a", { href }, "Search for its name"),
      ", or see ",
      h("a", { href: "#recommendations" }, "the advice"),
      ".",
    ),
  ];
}
