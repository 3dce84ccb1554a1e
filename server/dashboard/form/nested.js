// The control for any value. An object has a row for each of its keys, whose values have controls in turn.

import { messageOf } from "../base/api.js";
import { button, element, fill } from "../base/dom.js";
import { isJson, parseJson } from "../base/json.js";
import { isObject } from "../base/values.js";
import { announceEdit, choiceControl, fileControl, textControl } from "./controls.js";
import { piecesOf } from "./pieces.js";
import { innerSchema, keysOf, takesFile } from "./schema.js";

/** @typedef {NonNullable<ReturnType<typeof keysOf>>} Keys */
/** @typedef {{node: HTMLElement, first: HTMLElement, name: () => string, control: Control}} Row */

/** @param {string} name @param {Schema} schema @param {() => void} onNewFile @returns {Control} */
export function controlFor(name, schema, onNewFile) {
  if (schema.enum !== undefined || schema.type === "boolean") {
    return choiceControl(schema);
  }
  if (takesFile(schema)) {
    return fileControl(name, schema, onNewFile);
  }
  const keys = keysOf(schema);
  return keys === null ? textControl(schema) : new ObjectControl(name, schema, keys, onNewFile);
}

/**
 * None unless it is an object. Null means absent.
 * @param {Json | undefined} value
 * @returns {[string, Typed][]}
 */
function entriesOf(value) {
  const given = Object.entries(isObject(value) ? value : {}).filter(([, inner]) => inner !== null);
  return given.map(([name, inner]) => [name, { value: inner }]);
}

/**
 * While it has no rows it shows a text, for JSON or for a value of another form.
 * @implements {Control}
 */
class ObjectControl {
  /** @type {Row[]} */
  #rows = [];
  #list = element("div", { class: "rows", role: "group" });
  #adders = element("div", { class: "adders" });
  #errorLine = element("p", { class: "error" });
  #schema;
  #keys;
  #onNewFile;
  #text;

  /** @param {string} name @param {Schema} schema @param {Keys} keys @param {() => void} onNewFile */
  constructor(name, schema, keys, onNewFile) {
    this.#schema = schema;
    this.#keys = keys;
    this.#onNewFile = onNewFile;
    this.#text = textControl(schema);
    this.#list.ariaLabel = name;
    this.input = this.#text.input;
    this.nodes = [this.input, this.#list, this.#adders, this.#errorLine];
    this.#drawAdders();
  }

  /** @returns {Typed} */
  get() {
    if (this.#rows.length === 0) {
      return this.#text.get();
    }
    return { entries: this.#rows.map((row) => [row.name(), row.control.get()]) };
  }

  /** @param {Typed} typed */
  set(typed) {
    const entries = typed.entries ?? entriesOf(typed.value);
    this.#text.set(entries.length > 0 ? {} : typed);
    this.#rows = entries.map(([name, inner]) => this.#rowFor(name, inner));
    fill(
      this.#list,
      this.#rows.map((row) => row.node),
    );
    this.#drawAdders();
  }

  /**
   * A member has its name as a label, and any other key has it to be typed.
   * @param {string} name
   * @param {Typed} typed
   */
  #rowFor(name, typed) {
    const isMember = this.#keys.members.has(name);
    const schema = innerSchema(this.#schema, name);
    const control = controlFor(name, schema, this.#onNewFile);
    control.set(typed);
    control.input.ariaLabel = isMember ? name : "value";
    const naming = element("input", { "aria-label": "name", placeholder: "name", autocapitalize: "off" });
    naming.value = name;
    const node = element(
      "div",
      { class: "row" },
      isMember ? element("span", { class: "member", title: schema.description }, name) : naming,
      element("div", { class: "inner" }, control.nodes),
      button("×", () => this.#remove(row), { class: "small", "aria-label": "Remove this key" }),
    );

    /** @type {Row} */
    const row = { node, control, first: isMember ? control.input : naming, name: () => naming.value.trim() };
    return row;
  }

  #drawAdders() {
    const { members, item, most } = this.#keys;
    const used = this.#rows.map((row) => row.name());
    const names = [
      ...[...members.keys()].filter((name) => !used.includes(name)),
      ...(item === null ? [] : [""]),
    ];
    const adders = names.map((name) =>
      button(`+ ${name || "name"}`, () => this.#add(name), {
        class: "small",
        title: members.get(name)?.description,
      }),
    );
    this.input.hidden = used.length > 0;
    fill(this.#errorLine);
    fill(
      this.#adders,
      used.length < most && adders,
      used.length > 0 && button("as JSON", () => this.#showAsJson(), { class: "small plain" }),
    );
  }

  /**
   * JSON that was typed becomes the first rows.
   * @param {string} name
   */
  #add(name) {
    const { text } = this.get();
    if (text !== undefined && isJson(text) && isObject(JSON.parse(text))) {
      this.set({ value: parseJson(text) });
    }
    let row = this.#rows.find((one) => name !== "" && one.name() === name);
    if (row === undefined) {
      row = this.#rowFor(name, {});
      this.#rows.push(row);
      this.#list.append(row.node);
    }
    this.#afterEdit(row.first);
  }

  /** @param {Row} row */
  #remove(row) {
    this.#rows = this.#rows.filter((other) => other !== row);
    row.node.remove();
    this.#afterEdit(this.#rows.at(-1)?.first ?? this.input);
  }

  #showAsJson() {
    try {
      const pieces = piecesOf(this.get(), this.#schema);
      if (pieces.some((piece) => piece instanceof File)) {
        throw new Error("A chosen file cannot be written as JSON.");
      }
      this.set({ text: pieces.join("") });
      this.#afterEdit(this.input);
    } catch (error) {
      fill(this.#errorLine, messageOf(error));
    }
  }

  /** @param {HTMLElement} focused */
  #afterEdit(focused) {
    this.#drawAdders();
    focused.focus();
    announceEdit(this.#list);
  }
}
