// The address holds the page, and all that is chosen on it: #kind:name/name?choice=value.

/** @param {string} kind @param {string[]} names */
export function address(kind, ...names) {
  const quoted = (/** @type {string} */ name) => encodeURIComponent(name).replaceAll("%3A", ":");
  return `#${quoted(kind)}${names.length ? ":" : ""}${names.map(quoted).join("/")}`;
}

/** `path` is the whole, as a recommendation's id is. */
export function currentPlace() {
  const raw = rawPath() || "overview";
  const [kind, ...rest] = raw.split(":");
  return { path: unquoted(raw), kind, names: rest.join(":").split("/").map(unquoted) };
}

/** @param {string} name */
export function chosen(name) {
  return choices().get(name) ?? "";
}

/**
 * Back leaves the page, rather than undoing each choice.
 * @param {string} name @param {string} value
 */
export function choose(name, value) {
  const all = choices();
  if (value) all.set(name, value);
  else all.delete(name);
  history.replaceState(history.state, "", `#${rawPath()}${all.size ? `?${all}` : ""}`);
}

function rawPath() {
  return location.hash.slice(1).split("?")[0];
}

function choices() {
  return new URLSearchParams(location.hash.slice(rawPath().length + 1));
}

/** @param {string} text */
function unquoted(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // mistyped, so it will be reported as missing
  }
}
