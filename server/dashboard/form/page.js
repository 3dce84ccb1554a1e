// The page for a new job, made from /v1/kinds. With ?from=ID it starts from that job, and with &file=NAME too
// it goes on from that file.

import { getJob, getKinds } from "../base/api.js";
import { actions, button, card, element, facts, fill, jobLink, quiet } from "../base/dom.js";
import { asText, clipped } from "../base/labels.js";
import { address } from "../base/place.js";
import { formFor } from "./form.js";
import { specOfSequel } from "./sequel.js";
import { draftOf } from "./values.js";

/**
 * A recorded spec also holds what the daemon derived from the input, which would be wrong for another.
 * @param {Job} job
 * @param {ReturnType<typeof formFor>} form
 */
function recordedSpecCard(job, form) {
  const entries = Object.entries(job.spec).filter(([key]) => key !== "kind");
  return card(
    `The values of job ${job.id}`,
    element(
      "p",
      {},
      "This job has no record of which values were typed and which were derived from them, so the form " +
        "starts without them. Take those that you mean to set.",
    ),
    facts(
      entries.map(([key, value]) => [
        button(`Use ${key}`, () => form.set(key, value), { class: "small" }),
        clipped(asText(value)),
      ]),
    ),
  );
}

/**
 * The form's kind, its first values, and a line that says where they come from.
 * @param {Kind[]} kinds
 * @param {string} subject
 * @param {Job | null} earlier
 * @param {string | null} file
 * @returns {{name: string, spec: JsonObject, origin?: Content}}
 */
function startingPoint(kinds, subject, earlier, file) {
  if (earlier === null) {
    return { name: subject, spec: {} };
  }
  const sequels = kinds.find((one) => one.kind === earlier.kind)?.sequels;
  const sequel = sequels?.find((one) => one.file === file && one.kind === subject);
  if (sequel === undefined) {
    return { name: earlier.kind, spec: earlier.submitted ?? {}, origin: ["From ", jobLink(earlier.id), "."] };
  }
  const { spec, dropped } = specOfSequel(earlier, sequel);
  const omission = dropped.length > 0 && ` Left out of its values: ${dropped.join(", ")}.`;
  return { name: sequel.kind, spec, origin: [`From ${file} of `, jobLink(earlier.id), ".", omission] };
}

/** @param {Visit} visit */
export async function showForm({ main, signal, subject }) {
  const { query } = address();
  const kinds = await getKinds(signal);
  const earlier = query.has("from") ? await getJob(Number(query.get("from")), signal) : null;
  const { name, spec, origin } = startingPoint(kinds, subject, earlier, query.get("file"));
  const kind = kinds.find((one) => one.kind === name) ?? kinds[0];
  signal.throwIfAborted();
  document.title = `New ${kind.kind} job · gpusimd`;

  const form = formFor(kind, { purpose: `${kind.kind}?${query}`, start: draftOf(spec) }, signal);
  const tabs = kinds.map((one) =>
    element("a", { href: `#/new/${one.kind}`, "aria-current": one === kind && "page" }, one.kind),
  );
  const examples = kind.examples.map((example) =>
    button(example.title, () => form.write(draftOf(example.spec, { isExample: true }))),
  );
  const empty = button("Empty", () => form.write(draftOf({})));
  const reset = button("Undo my changes", () => form.write(draftOf(spec)));
  const heading = [element("h1", {}, "New job"), element("nav", { "aria-label": "Kinds" }, tabs)];
  fill(
    main,
    element("div", { class: "heading" }, heading),
    earlier?.submitted === null && earlier.kind === kind.kind && recordedSpecCard(earlier, form),
    card(
      kind.description,
      origin && actions(element("p", {}, origin), reset),
      actions(quiet("Start from an example:"), examples, empty),
      form.node,
    ),
  );
}
