// The form for a new job, made from /v1/kinds.

import { ask } from "./api.js";
import { alertLine, button, card, element, fill, quiet } from "./dom.js";
import { fieldFor } from "./fields.js";
import { asBytes } from "./units.js";

/** A kind's own keys come before this one, and those that every kind has from it on. */
const FIRST_COMMON_KEY = "name";

async function readSpec(kind, fields) {
  const spec = { kind: kind.kind };
  for (const field of fields) {
    spec[field.key] = await field.read();
  }
  return JSON.stringify(spec);
}

function describeEstimate({ memory_bytes: memory, output_bytes: output, children }) {
  if (memory === null) {
    return "Valid so far. The rest is checked once the job whose file it needs has ended.";
  }
  const jobs = children === undefined ? "" : `${children} jobs, `;
  return `Valid: ${jobs}about ${asBytes(memory)} of memory and ${asBytes(output)} of files.`;
}

function formFor(kind, signal) {
  const keys = Object.keys(kind.schema.properties).filter((key) => key !== "kind");
  const fields = keys.map((key) => fieldFor(key, kind));
  const nodes = fields.map((field) => field.node);
  const common = element("details", {}, element("summary", {}, "Name, files, priority and sweeps"));
  common.append(element("div", { class: "fields" }, nodes.splice(keys.indexOf(FIRST_COMMON_KEY))));
  const complaint = alertLine();
  const verdict = element("p", { role: "status" });
  let isSending = false;

  function clearNews() {
    complaint.textContent = "";
    verdict.textContent = "";
    for (const field of fields) {
      field.complain("");
    }
  }

  async function send(path, onAccepted) {
    if (isSending) {
      return;
    }
    isSending = true;
    clearNews();
    verdict.textContent = "Sending…";
    try {
      onAccepted(await ask(path, { method: "POST", body: await readSpec(kind, fields), signal }));
    } catch (error) {
      clearNews();
      const blamed = fields.find((field) => field.key === error.field);
      blamed?.complain(error.message);
      complaint.textContent = blamed === undefined ? error.message : "";
    }
    isSending = false;
  }

  function onsubmit(event) {
    event.preventDefault();
    send("v1/jobs", (job) => location.assign(`#/jobs/${job.id}`));
  }

  const check = () => send("v1/validate", (estimate) => fill(verdict, describeEstimate(estimate)));
  const run = element("button", { type: "submit", class: "primary" }, "Run");
  const actions = element("div", { class: "actions" }, run, button("Check", check), verdict);
  return {
    node: element(
      "form",
      { onsubmit },
      element("div", { class: "fields" }, nodes),
      common,
      complaint,
      actions,
    ),
    write(spec) {
      clearNews();
      for (const field of fields) {
        field.write(spec[field.key]);
      }
      common.open ||= spec.sweep !== undefined;
    },
  };
}

export async function showForm({ main, signal, subject, query }) {
  const { kinds } = await ask("v1/kinds", { signal });
  const kind = kinds.find((one) => one.kind === subject) ?? kinds[0];
  const model = query.has("from") ? await ask(`v1/jobs/${Number(query.get("from"))}`, { signal }) : null;
  document.title = `New ${kind.kind} job · gpusimd`;

  const form = formFor(kind, signal);
  form.write(model?.spec ?? kind.example);
  const tabs = kinds.map((one) =>
    element("a", { href: `#/new/${one.kind}`, "aria-current": one === kind && "page" }, one.kind),
  );
  const examples = kind.examples.map(({ title, spec }) => button(title, () => form.write(spec)));
  fill(
    main,
    element(
      "div",
      { class: "heading" },
      element("h1", {}, "New job"),
      element("nav", { "aria-label": "Kinds" }, tabs),
    ),
    card(
      kind.description,
      element(
        "div",
        { class: "actions" },
        quiet("Examples:"),
        examples,
        button("Empty", () => form.write({})),
      ),
      form.node,
    ),
  );
}
