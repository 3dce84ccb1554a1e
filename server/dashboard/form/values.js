// A form's fields together, and which of them still hold an example's values.

import { element, fill, folded } from "../base/dom.js";
import { fieldFor } from "./field.js";

/** A kind's own keys come before this one, and those that every kind has from it on. */
const FIRST_COMMON_KEY = "name";

/**
 * All that a form holds.
 * @typedef {{values: Record<string, Typed>, exampleKeys: string[]}} Draft
 */

/** @param {JsonObject} spec @returns {Draft} */
export function draftOf(spec, { isExample = false } = {}) {
  const given = Object.entries(spec).filter(([key, value]) => key !== "kind" && value !== null);
  return {
    values: Object.fromEntries(given.map(([key, value]) => [key, { value }])),
    exampleKeys: isExample ? given.map(([key]) => key) : [],
  };
}

/** @param {Kind} kind @param {() => void} onEdit */
export function fieldsOf(kind, onEdit) {
  const keys = Object.keys(kind.schema.properties).filter((key) => key !== "kind");
  const fields = keys.map((key) => fieldFor(key, kind, () => clearExample(key)));
  const own = fields.map((field) => field.node);
  const common = folded(
    keys.includes("replicates")
      ? "Name, files, priority, sweeps and replicates"
      : "Name, files, priority and sweeps",
    element("div", { class: "fields" }, own.splice(keys.indexOf(FIRST_COMMON_KEY))),
  );
  const notice = element("p", { class: "warning", role: "status" });

  /** @type {Set<string>} */
  let exampleKeys = new Set();

  /**
   * Clears the example's values, which would override what the user's own file says.
   * @param {string} fileKey
   */
  function clearExample(fileKey) {
    exampleKeys.delete(fileKey);
    const cleared = keys.filter((key) => exampleKeys.has(key));
    if (cleared.length > 0) {
      fill(notice, `With your own ${fileKey}, the example's values were cleared: ${cleared.join(", ")}.`);
      fields[keys.indexOf(fileKey)].node.append(notice);
    }
    for (const key of cleared) {
      set(key, {});
    }
    onEdit();
  }

  /**
   * Unfolds the common keys if it is among them, so that no value is hidden.
   * @param {string} key
   * @param {Typed} typed
   */
  function set(key, typed) {
    const field = fields[keys.indexOf(key)];
    field.control.set(typed);
    exampleKeys.delete(key);
    common.open ||= common.contains(field.node) && !field.isEmpty();
  }

  for (const field of fields) {
    field.node.addEventListener("input", () => {
      exampleKeys.delete(field.key);
      field.showError("");
      onEdit();
    });
  }
  return {
    fields,
    nodes: [element("div", { class: "fields" }, own), common],
    set,

    /** @returns {Draft} */
    draft: () => ({
      values: Object.fromEntries(fields.map((field) => [field.key, field.control.get()])),
      exampleKeys: [...exampleKeys],
    }),

    /** @param {Draft} draft */
    write(draft) {
      fill(notice);
      for (const key of keys) {
        set(key, draft.values[key] ?? {});
      }
      exampleKeys = new Set(draft.exampleKeys);
    },
  };
}
