// Builds elements. Strings always become text nodes, so nothing from a note or a user is ever read as markup.

function build(element, classes, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  fill(element, children);
  return element;
}

/** `h("button.quiet", {onclick}, "Undo")` */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

export function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

/** Replaces an element's children, leaving out those that are false, null or empty. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
}

export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const number = (value) => value.toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (part, whole = 1) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");

export function table(headings, rows) {
  return h("table", {}, h("thead", {}, h("tr", {}, headings.map((text) => h("th", {}, text)))), h("tbody", {}, rows));
}

/** Runs the last of a burst of calls. `flush` runs a waiting call now; both give the latest call's promise. */
export function debounce(work, milliseconds) {
  let timer = null;
  let latest = Promise.resolve();
  const call = () => {
    clearTimeout(timer);
    timer = setTimeout(call.flush, milliseconds);
  };
  call.flush = () => {
    if (timer !== null) {
      clearTimeout(timer);
      timer = null;
      latest = work();
    }
    return latest;
  };
  return call;
}
