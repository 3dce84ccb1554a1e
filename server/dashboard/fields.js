// A form's field for one key of a spec, made from that key's JSON Schema.
// It is read as JSON text, so that what was typed reaches the daemon without passing through a double.

import { Refusal } from "./api.js";
import { element } from "./dom.js";
import { isJson, quoteHugeIntegers } from "./json.js";

/** As in gpusimctl: JSON where it parses as JSON, and text otherwise. */
function jsonOfText(text, schema) {
  const trimmed = text.trim();
  if (schema.type === "string") {
    return JSON.stringify(text);
  }
  if (schema.format === "file") {
    return trimmed.startsWith("{") && isJson(trimmed) ? trimmed : JSON.stringify(text);
  }
  if (isJson(trimmed)) {
    return quoteHugeIntegers(trimmed);
  }
  // Report broken JSON here: the daemon would take it for a bad formula or file, and give a worse message.
  if (/^[[{]/.test(trimmed)) {
    throw new Error("This is not JSON: check its brackets, commas and double quotes.");
  }
  return JSON.stringify(trimmed);
}

function textOfValue(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

function choiceControl(schema) {
  const choices = schema.enum ?? [true, false];
  const usual = schema.default === undefined ? "" : `${schema.default} (default)`;
  const options = choices.map((choice) => element("option", {}, String(choice)));
  const input = element("select", {}, element("option", { value: "" }, usual), options);
  const folded = (choice) => String(choice).toLowerCase(); // the daemon ignores letter case
  return {
    input,
    read: () => JSON.stringify(choices[input.selectedIndex - 1]),
    write(value) {
      input.selectedIndex = choices.map(folded).indexOf(folded(value)) + 1;
    },
  };
}

function textControl(schema) {
  const isLong = schema.format === "file" || schema.type === "object";
  const input = element(isLong ? "textarea" : "input", {
    rows: isLong && 3,
    placeholder: textOfValue(schema.default),
    spellcheck: "false",
    autocapitalize: "off",
  });
  // A control normalises line breaks and cannot tell "" from no value, so keep the original until an edit.
  let written = { text: "", value: undefined };
  return {
    input,
    read() {
      if (input.value === written.text && written.value !== undefined) {
        return quoteHugeIntegers(JSON.stringify(written.value));
      }
      return input.value.trim() === "" ? undefined : jsonOfText(input.value, schema);
    },
    write(value) {
      input.value = isLong ? textOfValue(value) : textOfValue(value).replace(/[\r\n]+/g, " ");
      written = { text: input.value, value };
    },
  };
}

/** Adds a file chooser to a text control. Whichever was used last empties the other. */
function withChooser(key, schema, onNewFile) {
  const text = textControl(schema);
  const { input } = text;
  const chooser = element("input", { type: "file", "aria-label": `A file for ${key}` });
  const forgetFile = () => {
    chooser.value = "";
  };
  chooser.addEventListener("change", () => {
    text.write(undefined);
    onNewFile();
  });
  input.addEventListener("input", forgetFile);

  // Text that replaces all there was is a new file too, unless the field also takes formulas or keywords.
  if (schema.format === "file" && schema.default === undefined) {
    input.addEventListener("beforeinput", ({ inputType }) => {
      if (
        inputType.startsWith("insert") &&
        input.selectionEnd - input.selectionStart === input.value.length
      ) {
        onNewFile();
      }
    });
  }
  return {
    input,
    extra: chooser,
    read: () => chooser.files[0] ?? text.read(),
    write(value) {
      forgetFile();
      text.write(value);
    },
  };
}

function filesControl(kind) {
  const names = ["default", ...kind.files.map((file) => file.name)];
  const boxes = names.map((name) => element("input", { type: "checkbox", value: name }));
  const labels = boxes.map((box, i) =>
    element("label", { class: "choice", title: kind.files[i - 1]?.description }, box, box.value),
  );
  return {
    input: element("fieldset", { "aria-label": "files", tabindex: -1 }, labels),
    read() {
      const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
      return chosen.join() === "default" ? undefined : JSON.stringify(chosen);
    },
    write(value = ["default"]) {
      for (const box of boxes) {
        box.checked = value.includes(box.value);
      }
    },
  };
}

function controlFor(key, schema, kind, onNewFile) {
  if (key === "files") {
    return filesControl(kind);
  }
  if (schema.enum !== undefined || schema.type === "boolean") {
    return choiceControl(schema);
  }
  return ["file", "field"].includes(schema.format)
    ? withChooser(key, schema, onNewFile)
    : textControl(schema);
}

/** `onNewFile` is called when the user chooses or pastes a file. */
export function fieldFor(key, kind, onNewFile) {
  const schema = kind.schema.properties[key];
  const { input, extra, read, write } = controlFor(key, schema, kind, onNewFile);
  input.id = `key-${key}`;
  input.setAttribute("aria-describedby", `error-${key} help-${key}`);
  const errorLine = element("p", { class: "error", id: `error-${key}` });
  const help = element("p", { class: "quiet", id: `help-${key}` }, schema.description);
  return {
    key,
    node: element(
      "div",
      { class: "field" },
      element("label", { for: input.id }, key),
      input,
      extra,
      errorLine,
      help,
    ),

    /** Null and undefined empty it. */
    write(value) {
      write(value ?? undefined);
    },

    /** Gives JSON text, a File, or undefined for a key that is left out. */
    read() {
      try {
        return read();
      } catch (error) {
        throw new Refusal({ detail: error.message, field: key });
      }
    },

    /** "" clears the error. */
    showError(text) {
      errorLine.textContent = text;
      input.ariaInvalid = text === "" ? null : "true";
      if (text !== "") {
        input.closest("details")?.setAttribute("open", "");
        input.focus();
      }
    },
  };
}
