// Building the page. Text only ever becomes a text node or an attribute's value, never markup.

/** Attributes that begin with "on" are listeners. Children and attributes that are null or false are left out. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      node.addEventListener(name.slice(2), value);
    } else if (isPresent(value)) {
      node.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(node, ...children);
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(isPresent));
  return node;
}

/** The same for a part that is drawn again and again: a link in it keeps the keyboard's focus. */
export function refill(node, ...children) {
  const focused = node.contains(document.activeElement) ? document.activeElement.getAttribute("href") : null;
  fill(node, ...children);
  for (const link of node.querySelectorAll("a")) {
    if (link.getAttribute("href") === focused) {
      link.focus({ preventScroll: true });
    }
  }
}

export function card(title, ...children) {
  return element("section", { class: "card" }, element("h2", {}, title), children.flat());
}

export function button(label, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, label);
}

export function badge(state) {
  return element("span", { class: `state ${state}` }, state);
}

export function bar(fraction, label) {
  return element("progress", { value: fraction, max: 1, "aria-label": label });
}

export function quiet(text) {
  return element("p", { class: "quiet" }, text);
}

export function alertLine(text = "") {
  return element("p", { class: "error", role: "alert" }, text === "" ? null : text);
}

/** `pairs` holds [term, description]; those with no description are left out. */
export function facts(pairs) {
  const shown = pairs.filter(([, description]) => isPresent(description));
  const rows = shown.map(([term, description]) => [element("dt", {}, term), element("dd", {}, description)]);
  return element("dl", {}, rows);
}

export function table(headings, rows) {
  const head = headings.map((heading) => element("th", { scope: "col" }, heading));
  const body = rows.map((cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element("td", {}, cell)),
    ),
  );
  const whole = element(
    "table",
    {},
    element("thead", {}, element("tr", {}, head)),
    element("tbody", {}, body),
  );
  return element("div", { class: "scrolls" }, whole);
}

/** A labelled list, and the control within it. */
export function picker(label, options, onchange) {
  const control = element(
    "select",
    { onchange },
    options.map((option) => element("option", {}, option)),
  );
  return { control, node: element("label", { class: "choice" }, label, control) };
}
