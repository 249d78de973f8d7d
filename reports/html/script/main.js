// Shows the page that the address names, and keeps the reader's place in each for Back.

import { chosen } from "./address.js";
import { byId, fill } from "./dom.js";
import { prepareSearch, search } from "./pages/search.js";
import { addContents } from "./parts/contents.js";
import { currentPage } from "./routes.js";

const reportTitle = document.title;
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const root = document.documentElement;

function show() {
  const { section, content } = currentPage();
  addContents(fill(byId("view"), content));
  root.dataset.section = section;
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${section}` ? "page" : null;
  }
  const title = (content ? byId("view") : byId(section)).querySelector("h1");
  document.title = section === "overview" ? reportTitle : `${title?.textContent} · ${reportTitle}`;
  return title;
}

function arrive() {
  const title = show();
  searchBox.value = root.dataset.section === "search" ? chosen("q") : "";
  const { scrolled = 0, link = -1 } = history.state ?? {};
  title?.setAttribute("tabindex", "-1");
  (document.links[link] ?? title)?.focus({ preventScroll: true });
  scrollTo(0, scrolled);
}

/** @param {object} place */
function remember(place) {
  history.replaceState({ ...history.state, scrolled: scrollY, ...place }, "");
}

function typed() {
  const href = `#search?${new URLSearchParams({ q: searchBox.value })}`;
  if (root.dataset.section === "search") history.replaceState(null, "", href);
  else history.pushState(null, "", href);
  show();
}

let resting = 0;
history.scrollRestoration = "manual";
addEventListener("hashchange", arrive);
addEventListener("scroll", () => {
  clearTimeout(resting);
  resting = setTimeout(() => remember({}), 150);
});
addEventListener("click", ({ target }) => {
  const link = target instanceof Element && target.closest("a");
  if (link) remember({ link: [...document.links].indexOf(link) });
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  searchBox.focus();
});
searchBox.addEventListener("focus", () => setTimeout(prepareSearch));
searchBox.addEventListener("input", typed);
searchBox.addEventListener("keydown", ({ key }) => {
  const best = key === "Enter" && search(searchBox.value)[0];
  if (best) location.hash = best.href();
});
arrive();
