// A form's field for one key of a spec: its label, its control, its help and its error.

import { messageOf, Refusal } from "../base/api.js";
import { element } from "../base/dom.js";
import { outputsControl } from "./controls.js";
import { controlFor } from "./nested.js";
import { piecesOf } from "./pieces.js";

/** @typedef {ReturnType<typeof fieldFor>} Field */

/**
 * @param {string} key
 * @param {Kind} kind
 * @param {() => void} onNewFile Called when a file is chosen or pasted.
 */
export function fieldFor(key, kind, onNewFile) {
  const schema = kind.schema.properties[key];
  const control = key === "files" ? outputsControl(kind) : controlFor(key, schema, onNewFile);
  const { input } = control;
  input.id = `key-${key}`;
  input.setAttribute("aria-describedby", `error-${key} help-${key}`);
  const errorLine = element("p", { class: "error", id: `error-${key}` });
  const help = element("p", { class: "quiet", id: `help-${key}` }, schema.description);
  const label = element("label", { for: input.id }, key);
  const node = element("div", { class: "field", id: `field-${key}` }, label, control.nodes, errorLine, help);
  return {
    key,
    node,
    control,

    isEmpty: () => Object.values(control.get()).every((part) => part === undefined),

    /** Throws a refusal that blames this field. */
    pieces() {
      try {
        return piecesOf(control.get(), schema);
      } catch (error) {
        throw new Refusal({ detail: messageOf(error), field: key });
      }
    },

    /**
     * "" clears the error.
     * @param {string} text
     */
    showError(text) {
      errorLine.textContent = text;
      input.ariaInvalid = text === "" ? null : "true";
      if (text !== "") {
        node.closest("details")?.setAttribute("open", "");
        [input, ...node.querySelectorAll("input")].find((one) => !one.hidden)?.focus();
        errorLine.scrollIntoView({ block: "nearest" });
      }
    },
  };
}
