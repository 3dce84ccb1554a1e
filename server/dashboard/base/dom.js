// Building the page. Text only ever becomes a text node or an attribute's value, never markup.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>}
 *   Attributes
 */

/**
 * Attributes that are functions are listeners, as in `onclick`. Those that are null or false are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      node.addEventListener(name.slice(2), value);
    } else if (isPresent(value)) {
      node.setAttribute(name, value === true ? "" : String(value));
    }
  }
  fill(node, children);
  return node;
}

/** @param {unknown} value */
function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

/** @param {Content} content @returns {Node[]} */
export function nodesOf(content) {
  if (Array.isArray(content)) {
    return content.flatMap(nodesOf);
  }
  if (!content) {
    return [];
  }
  return [typeof content === "string" ? new Text(content) : content];
}

/** @param {Element} parent @param {Content[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of nodesOf(children)) {
    parent.append(child);
  }
}

/**
 * An element that index.html has.
 * @param {string} id
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Content} title @param {Content[]} children */
export function card(title, ...children) {
  return element("section", { class: "card" }, element("h2", {}, title), children);
}

/** @param {Content[]} children */
export function actions(...children) {
  return element("div", { class: "actions" }, children);
}

/** @param {Content} label @param {(event: Event) => unknown} onclick @param {Attributes} attributes */
export function button(label, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, label);
}

/** @param {number} id */
export function jobLink(id) {
  return element("a", { href: `#/jobs/${id}` }, `Job ${id}`);
}

/** @param {string} state */
export function badge(state) {
  return element("span", { class: `state ${state}` }, state);
}

/** @param {number} fraction @param {string} label */
export function bar(fraction, label) {
  return element("progress", { value: fraction, max: 1, "aria-label": label });
}

/** @param {Content} text */
export function quiet(text) {
  return element("p", { class: "quiet" }, text);
}

/** @param {Content} text */
export function warning(text) {
  return element("p", { class: "warning" }, text);
}

export function alertLine(text = "") {
  return element("p", { class: "error", role: "alert" }, text);
}

/** @param {Content} summary @param {Content[]} children */
export function folded(summary, ...children) {
  return element("details", {}, element("summary", {}, summary), children);
}

/**
 * Those with no description are left out.
 * @param {[term: Content, description: Content][]} pairs
 */
export function facts(pairs) {
  const shown = pairs.filter(([, description]) => isPresent(description));
  const rows = shown.map(([term, description]) => [element("dt", {}, term), element("dd", {}, description)]);
  return element("dl", {}, rows);
}

/** @param {Content[]} cells @param {Attributes} attributes */
export function tableRow(cells, attributes = {}) {
  const nodes = cells.map((cell) => element("td", {}, cell));
  return element("tr", attributes, nodes);
}

/** @param {Content[]} headings @param {HTMLElement[]} rows */
export function table(headings, rows) {
  const head = headings.map((heading) => element("th", { scope: "col" }, heading));
  const parts = [element("thead", {}, element("tr", {}, head)), element("tbody", {}, rows)];
  return element("div", { class: "scrolls" }, element("table", {}, parts));
}

/** @param {Content[]} children A control and its label, in either order. */
export function labelled(...children) {
  return element("label", { class: "choice" }, children);
}

/** @param {string[]} options @param {() => unknown} onchange */
export function picker(options, onchange) {
  const nodes = options.map((option) => element("option", { value: option }, option));
  return element("select", { onchange }, nodes);
}

/** @param {HTMLCanvasElement} canvas */
export function contextOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}
