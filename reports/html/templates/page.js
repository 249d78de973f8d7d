"use strict";
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const models = all(".model");
document.documentElement.classList.add("js");

// The details that did not fit as plain HTML (see lazy_details.py).
let archive;
async function unpack(root) {
  for (const brief of all("[data-packed]", root)) {
    archive ??= readArchive();
    const whole = (await archive)[brief.dataset.packed];
    if (brief.isConnected) brief.outerHTML = whole;
  }
}

function readArchive() {
  const binary = atob(one("#archive").textContent);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

document.addEventListener("toggle", ({ target }) => target.open && unpack(target), true);
all("#recommendations > .card").forEach(unpack);

// Search: every word must be in the model's name, its layer or a column's name.
let searchable;
function search() {
  const words = one("#search").value.toLowerCase().split(/\s+/);
  searchable ??= models.map((model) =>
    all("summary > :nth-child(2), .name", model).map((cell) => cell.textContent.toLowerCase()).join(" "));
  models.forEach((model, index) => (model.hidden = !words.every((word) => searchable[index].includes(word))));
  const found = models.filter((model) => !model.hidden).length;
  one("#found").textContent = found < models.length ? `${found} of ${models.length}` : "";
}

one("#search").addEventListener("input", search);

// Sort: names ascend first, figures descend first, and a second click turns the order round.
const collator = new Intl.Collator("en", { numeric: true });
all("#sort button").forEach((button, column, buttons) =>
  button.addEventListener("click", () => {
    const isFigure = button.matches(".n");
    const descending = button.dataset.order ? button.dataset.order === "ascending" : isFigure;
    buttons.forEach((other) => delete other.dataset.order);
    button.dataset.order = descending ? "descending" : "ascending";
    const keyed = models.map((model) => {
      const text = one("summary", model).children[column].textContent;
      return { model, key: isFigure ? text.replace(/,|never/g, "") : text };
    });
    keyed.sort((a, b) => collator.compare(a.key, b.key) * (descending ? -1 : 1));
    one("#list").replaceChildren(...keyed.map(({ model }) => model));
  }));

// Links: following one opens what it points at.
async function reveal(fragment) {
  const target = document.getElementById(fragment.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) {
    one("#search").value = "";
    search();
  }
  const folded = target.closest("details");
  if (folded) {
    await unpack(folded);
    folded.open = true;
  }
  if (target.matches(".card")) one("details", target).open = true;
  target.scrollIntoView();
}

async function copy(button) {
  const code = one("pre", button.parentNode);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // Mail previews and plain http have no clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", ({ target }) => {
  const model = target.closest(".model:not([open]) > summary")?.nextElementSibling;
  if (model) history.replaceState(null, "", "#" + model.id);
  if (target.matches("[data-copy]")) copy(target);
  if (target.closest("a")?.hash === location.hash) reveal(location.hash);
});
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
