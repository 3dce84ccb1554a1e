// A form's field for one key of a spec, made from that key's JSON Schema.

import { ask, parseJson, Refusal } from "./api.js";
import { element } from "./dom.js";

/** As in gpusimctl: JSON where it parses as JSON, and text otherwise. */
function valueOfText(text, schema) {
  const types = [schema.type].flat();
  if (types.length === 1 && types[0] === "string") {
    return text;
  }
  try {
    const value = parseJson(text);
    return schema.format === "file" && typeof value !== "object" ? text : value;
  } catch {
    // The daemon would call broken JSON a formula or a file that it cannot read, which helps less.
    if (/^\s*[[{]/.test(text) && schema.format !== "file") {
      throw new Error("This is not JSON: check its brackets, commas and double quotes.");
    }
    return text;
  }
}

function textOfValue(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

function choiceControl(schema) {
  const choices = schema.enum ?? [true, false];
  const usual = schema.default === undefined ? "" : `${schema.default} (default)`;
  const options = choices.map((choice) => element("option", {}, String(choice)));
  const input = element("select", {}, element("option", { value: "" }, usual), options);
  return {
    input,
    read: () => choices[input.selectedIndex - 1],
    write: (value) => {
      input.selectedIndex = choices.indexOf(value) + 1;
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
  return {
    input,
    read: () => (input.value.trim() === "" ? undefined : valueOfText(input.value, schema)),
    write: (value) => {
      input.value = textOfValue(value);
    },
  };
}

/** Adds a file chooser to a text control. The file is uploaded when it is first read, and takes the text's place. */
function withUpload(key, text) {
  let uploaded = null;
  const choose = () => {
    uploaded = null;
    text.write(undefined);
  };
  const chooser = element("input", { type: "file", "aria-label": `A file for ${key}`, onchange: choose });
  const forget = () => {
    chooser.value = "";
  };
  text.input.addEventListener("input", forget);
  return {
    input: text.input,
    extra: chooser,
    async read() {
      if (chooser.files.length === 0) {
        return text.read();
      }
      uploaded ??= await ask("v1/uploads", { method: "POST", body: chooser.files[0] });
      return { upload: uploaded.upload };
    },
    write(value) {
      forget();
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
      return chosen.join() === "default" ? undefined : chosen;
    },
    write(value = ["default"]) {
      for (const box of boxes) {
        box.checked = value.includes(box.value);
      }
    },
  };
}

function controlFor(key, schema, kind) {
  if (key === "files") {
    return filesControl(kind);
  }
  if (schema.enum !== undefined || schema.type === "boolean") {
    return choiceControl(schema);
  }
  return ["file", "field"].includes(schema.format)
    ? withUpload(key, textControl(schema))
    : textControl(schema);
}

export function fieldFor(key, kind) {
  const schema = kind.schema.properties[key];
  const { input, extra, read, write } = controlFor(key, schema, kind);
  input.id = `key-${key}`;
  input.setAttribute("aria-describedby", `error-${key} help-${key}`);
  const complaint = element("p", { class: "error", id: `error-${key}` });
  const help = element("p", { class: "quiet", id: `help-${key}` }, schema.description);
  return {
    key,
    node: element(
      "div",
      { class: "field" },
      element("label", { for: input.id }, key),
      input,
      extra,
      complaint,
      help,
    ),
    write,

    /** Gives undefined for a key that is left out. */
    async read() {
      try {
        return await read();
      } catch (error) {
        throw new Refusal({ detail: error.message, field: key });
      }
    },

    /** "" takes the complaint away. */
    complain(text) {
      complaint.textContent = text;
      input.ariaInvalid = text === "" ? null : "true";
      if (text !== "") {
        input.closest("details")?.setAttribute("open", "");
        input.focus();
      }
    },
  };
}
