// Buttons that jump to the sections of a long page. They are not links, since the address names the page.

import { h } from "../dom.js";

const FEWEST_SECTIONS = 5;

/** @param {HTMLElement} page */
export function addContents(page) {
  const headings = [...page.querySelectorAll("section > h2")];
  if (headings.length < FEWEST_SECTIONS || !page.querySelector(".figures")) return;
  const buttons = headings.map((heading) => {
    const button = h("button", {}, heading.textContent);
    button.onclick = () => {
      heading.setAttribute("tabindex", "-1");
      /** @type {HTMLElement} */ (heading).focus({ preventScroll: true });
      heading.scrollIntoView();
    };
    return button;
  });
  page
    .querySelector("section")
    ?.before(h("nav", { class: "contents", "aria-label": "On this page" }, buttons));
}
