// Every element is made here. A string only ever becomes a text node, so users' text stays text.

/** @typedef {Node | string | false | 0 | null | undefined} Leaf */
/** @typedef {Leaf | { [index: number]: Child, length: number }} Child  or lists of them, at any depth */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), ...children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(withAttributes(element, attributes), ...children);
}

/**
 * Replaces what an element holds. What is false or missing is left out.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of /** @type {Leaf[]} */ (children).flat(Infinity)) if (child) parent.append(child);
  return parent;
}

/** @param {Child[]} children @param {string} separator */
export function joined(children, separator = ", ") {
  return children.filter(Boolean).map((child, index) => [index > 0 && separator, child]);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @template {Element} Made @param {Made} element @param {Attributes} attributes */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== null && value !== undefined)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}
