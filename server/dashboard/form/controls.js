// The controls for a single value: a choice, a text, a file, or the files to write.

import { button, element, fill } from "../base/dom.js";
import { keywordsOf } from "./schema.js";

/**
 * Tells the form of an edit that no input made.
 * @param {Node} node
 */
export function announceEdit(node) {
  node.dispatchEvent(new Event("input", { bubbles: true }));
}

/** @param {Json | undefined} value */
function textOfValue(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/** @param {Schema} schema @returns {Control} */
export function choiceControl(schema) {
  const choices = schema.enum ?? [true, false];
  const usual = schema.default === undefined ? "" : `${schema.default} (default)`;
  const options = choices.map((choice) => element("option", {}, String(choice)));
  const input = element("select", {}, element("option", { value: "" }, usual), options);

  /**
   * The daemon ignores letter case.
   * @param {unknown} choice
   */
  const inLowerCase = (choice) => String(choice).toLowerCase();
  return {
    input,
    nodes: [input],
    get: () => ({ value: choices[input.selectedIndex - 1] }),
    set({ value }) {
      input.selectedIndex = choices.map(inLowerCase).indexOf(inLowerCase(value)) + 1;
    },
  };
}

/** @param {Schema} schema */
function hintFor(schema) {
  if (schema.default !== undefined) {
    return textOfValue(schema.default);
  }
  const keywords = keywordsOf(schema);
  return schema.type === "object" && schema.format === undefined
    ? "JSON, or add keys below"
    : keywords.join(", ");
}

/** @param {Schema} schema @returns {Control & {input: HTMLInputElement | HTMLTextAreaElement}} */
export function textControl(schema) {
  const isLong = schema.format === "file";
  const attributes = { placeholder: hintFor(schema), spellcheck: "false", autocapitalize: "off" };
  const input = isLong ? element("textarea", { rows: 3, ...attributes }) : element("input", attributes);

  /**
   * A control normalises line breaks and cannot tell "" from no value, so keep the original until an edit.
   * @type {Typed}
   */
  let original = {};
  return {
    input,
    nodes: [input],
    get() {
      if (original.value !== undefined && input.value === original.text) {
        return { value: original.value };
      }
      return input.value.trim() === "" ? {} : { text: input.value };
    },
    set({ value, text = textOfValue(value) }) {
      input.value = isLong ? text : text.replace(/[\r\n]+/g, " ");
      original = { value, text: input.value };
    },
  };
}

/**
 * Text that replaces all there was is a new file too.
 * @param {HTMLInputElement | HTMLTextAreaElement} input
 * @param {() => void} onNewFile
 */
function watchForPaste(input, onNewFile) {
  input.addEventListener("beforeinput", (event) => {
    const isAllSelected = Number(input.selectionEnd) - Number(input.selectionStart) === input.value.length;
    if (/** @type {InputEvent} */ (event).inputType.startsWith("insert") && isAllSelected) {
      onNewFile();
    }
  });
}

/**
 * A text and a file chooser. Whichever was used last empties the other.
 * @param {string} name
 * @param {Schema} schema
 * @param {() => void} onNewFile
 * @returns {Control}
 */
export function fileControl(name, schema, onNewFile) {
  const text = textControl(schema);
  const chooser = element("input", { type: "file", "aria-label": `A file for ${name}` });
  const lost = element("p", { class: "warning" });
  const remove = button("Remove the file", removeFile, { class: "small" });

  /** @type {Typed["file"]} */
  let chosen;

  /** @param {Typed["file"]} file */
  function hold(file) {
    chosen = file;
    remove.hidden = file === undefined;
    fill(lost, typeof file === "string" && `Choose ${file} again: a browser forgets a file on reloading.`);
  }

  /** @param {Typed["file"]} file */
  function choose(file) {
    const transfer = new DataTransfer();
    if (file instanceof File) {
      transfer.items.add(file);
    }
    chooser.files = transfer.files;
    hold(file);
  }

  function removeFile() {
    choose(undefined);
    announceEdit(remove);
  }

  chooser.addEventListener("change", () => {
    hold(chooser.files?.[0]);
    text.set({});
    onNewFile();
  });
  text.input.addEventListener("input", () => choose(undefined));
  if (schema.format === "file" && schema.default === undefined) {
    watchForPaste(text.input, onNewFile); // any other field also takes formulas or keywords
  }
  hold(undefined);
  return {
    input: text.input,
    nodes: [text.input, element("div", { class: "chooser" }, chooser, remove), lost],

    // A file that is chosen again replaces its old copy in the chooser, but with no event.
    get: () => (chosen === undefined ? text.get() : { file: chooser.files?.[0] ?? chosen }),
    set(typed) {
      choose(typed.file);
      text.set(typed);
    },
  };
}

/** @param {Kind} kind @returns {Control} */
export function outputsControl(kind) {
  const names = ["default", ...kind.files.map((file) => file.name)];
  const boxes = names.map((name) => element("input", { type: "checkbox", value: name }));
  const labels = boxes.map((box, i) =>
    element("label", { class: "choice", title: kind.files[i - 1]?.description }, box, box.value),
  );
  const input = element("fieldset", { "aria-label": "files", tabindex: -1 }, labels);
  return {
    input,
    nodes: [input],
    get() {
      const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
      return chosen.join() === "default" ? {} : { value: chosen };
    },
    set({ value }) {
      const chosen = Array.isArray(value) ? value : ["default"];
      for (const box of boxes) {
        box.checked = chosen.includes(box.value);
      }
    },
  };
}
