// The form for a new job, made from /v1/kinds.

import { ask } from "./api.js";
import { alertLine, button, card, element, facts, fill, quiet } from "./dom.js";
import { fieldFor } from "./fields.js";
import { sendSpec } from "./spec.js";
import { asBytes, asText } from "./units.js";

/** A kind's own keys come before this one, and those that every kind has from it on. */
const FIRST_COMMON_KEY = "name";

function describeEstimate({ memory_bytes: memory, output_bytes: output, children }) {
  if (memory === null) {
    return "Valid so far. The rest is checked once the job whose file it needs has ended.";
  }
  const jobs = children === undefined ? "" : `${children} jobs, `;
  return `Valid: ${jobs}about ${asBytes(memory)} of memory and ${asBytes(output)} of files.`;
}

function formFor(kind, signal) {
  const keys = Object.keys(kind.schema.properties).filter((key) => key !== "kind");
  const fields = new Map(keys.map((key) => [key, fieldFor(key, kind, () => clearExample(key))]));
  const nodes = [...fields.values()].map((field) => field.node);
  const common = element("details", {}, element("summary", {}, "Name, files, priority and sweeps"));
  common.append(element("div", { class: "fields" }, nodes.splice(keys.indexOf(FIRST_COMMON_KEY))));
  const notice = element("p", { class: "warning", role: "status" });
  const errorLine = alertLine();
  const statusLine = element("p", { role: "status" });
  const exampleKeys = new Set(); // those whose field holds an example's value, not yet edited
  let isSending = false;

  function clearMessages() {
    errorLine.textContent = "";
    statusLine.textContent = "";
    for (const field of fields.values()) {
      field.showError("");
    }
  }

  /** Clears the example's values, which would override what the user's own file says. */
  function clearExample(fileKey) {
    exampleKeys.delete(fileKey);
    if (exampleKeys.size > 0) {
      notice.textContent = `With your own ${fileKey}, the example's values were cleared: ${[...exampleKeys].join(", ")}.`;
      fields.get(fileKey).node.append(notice);
    }
    for (const key of exampleKeys) {
      fields.get(key).write(undefined);
    }
    exampleKeys.clear();
  }

  /** Sets a field, and unfolds the common keys if it is among them, so that no value is hidden. */
  function set(key, value) {
    const field = fields.get(key);
    field.write(value);
    exampleKeys.delete(key);
    common.open ||= common.contains(field.node) && field.read() !== undefined;
  }

  function write(spec) {
    clearMessages();
    notice.textContent = "";
    for (const key of keys) {
      set(key, spec[key]);
    }
  }

  function writeExample(spec) {
    write(spec);
    for (const key of keys.filter((key) => key in spec)) {
      exampleKeys.add(key);
    }
  }

  async function send(path, onAccepted) {
    if (isSending) {
      return;
    }
    isSending = true;
    clearMessages();
    statusLine.textContent = "Sending…";
    try {
      const values = new Map(keys.map((key) => [key, fields.get(key).read()]));
      onAccepted(await sendSpec(path, kind.kind, values, signal));
    } catch (error) {
      clearMessages();
      const blamed = fields.get(error.field);
      blamed?.showError(error.message);
      errorLine.textContent = blamed === undefined ? error.message : "";
    }
    isSending = false;
  }

  function onsubmit(event) {
    event.preventDefault();
    send("v1/jobs", (job) => location.assign(`#/jobs/${job.id}`));
  }

  for (const [key, field] of fields) {
    field.node.addEventListener("input", () => {
      exampleKeys.delete(key);
      statusLine.textContent = isSending ? statusLine.textContent : "";
    });
  }
  const check = () => send("v1/validate", (estimate) => fill(statusLine, describeEstimate(estimate)));
  const run = element("button", { type: "submit", class: "primary" }, "Run");
  const node = element(
    "form",
    { onsubmit, autocomplete: "off" },
    element("div", { class: "fields" }, nodes),
    common,
    errorLine,
    element("div", { class: "actions" }, run, button("Check", check), statusLine),
  );
  return { node, set, write, writeExample };
}

/** A recorded spec also holds what the daemon derived from the input, which would be wrong for another. */
function recordedSpecCard(job, form) {
  const entries = Object.entries(job.spec).filter(([key]) => key !== "kind");
  const rows = entries.map(([key, value]) => [
    button(`Use ${key}`, () => form.set(key, value), { class: "small" }),
    asText(value),
  ]);
  return card(
    `The values of job ${job.id}`,
    element(
      "p",
      {},
      "This job has no record of which values were typed and which were derived from them, so the form " +
        "starts empty. Take those that you mean to set.",
    ),
    facts(rows),
  );
}

export async function showForm({ main, signal, subject, query }) {
  const { kinds } = await ask("v1/kinds", { signal });
  const earlier = query.has("from") ? await ask(`v1/jobs/${Number(query.get("from"))}`, { signal }) : null;
  const kind = kinds.find((one) => one.kind === (earlier?.kind ?? subject)) ?? kinds[0];
  document.title = `New ${kind.kind} job · gpusimd`;

  const form = formFor(kind, signal);
  form.write(earlier?.submitted ?? {});
  const tabs = kinds.map((one) =>
    element("a", { href: `#/new/${one.kind}`, "aria-current": one === kind && "page" }, one.kind),
  );
  const examples = kind.examples.map(({ title, spec }) => button(title, () => form.writeExample(spec)));
  fill(
    main,
    element(
      "div",
      { class: "heading" },
      element("h1", {}, "New job"),
      element("nav", { "aria-label": "Kinds" }, tabs),
    ),
    earlier?.submitted === null && recordedSpecCard(earlier, form),
    card(
      kind.description,
      element(
        "div",
        { class: "actions" },
        quiet("Start from an example:"),
        examples,
        button("Empty", () => form.write({})),
      ),
      form.node,
    ),
  );
}
