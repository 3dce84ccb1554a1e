// The form for one kind: Run, Check, and keeping what is typed.

import { messageOf, Refusal } from "../base/api.js";
import { actions, alertLine, button, element, fill } from "../base/dom.js";
import { forget, keep, recall } from "../base/memory.js";
import { here } from "../base/place.js";
import { asBytes, asCount } from "../base/units.js";
import { checkSpec, submitSpec } from "./send.js";
import { fieldsOf } from "./values.js";

/** @typedef {import("./values.js").Draft} Draft */

/** @param {Awaited<ReturnType<typeof checkSpec>>} estimate */
function describeEstimate({ memory_bytes: memory, output_bytes: output, children }) {
  if (memory === null) {
    return "Valid so far. The rest is checked once the job whose file it needs has ended.";
  }
  const jobs = children === undefined ? "" : `${asCount(children, "job")}, `;
  return `Valid: ${jobs}about ${asBytes(memory)} of memory and ${asBytes(output)} of files.`;
}

/**
 * Back and reload find the form as it was left. So does a new visit with the same `purpose`, unless its
 * values have been run.
 * @param {Kind} kind
 * @param {{purpose: string, start: Draft}} beginning
 * @param {AbortSignal} signal
 */
export function formFor(kind, { purpose, start }, signal) {
  const [visitsDraft, unsentDraft] = [here("draft"), `unsent ${purpose}`];
  const values = fieldsOf(kind, onEdit);
  const errorLine = alertLine();
  const statusLine = element("p", { role: "status" });
  let isSending = false;

  function onEdit() {
    keep(visitsDraft, values.draft());
    keep(unsentDraft, values.draft());
    if (!isSending) {
      fill(statusLine);
    }
  }

  function clearMessages() {
    fill(errorLine);
    fill(statusLine);
    for (const field of values.fields) {
      field.showError("");
    }
  }

  /** @param {unknown} error */
  function showError(error) {
    clearMessages();
    const blamed = values.fields.find((field) => error instanceof Refusal && field.key === error.field);
    blamed?.showError(messageOf(error));
    fill(errorLine, blamed === undefined && messageOf(error));
  }

  /** @param {(members: import("./send.js").Members) => Promise<void>} act */
  async function send(act) {
    if (isSending) {
      return;
    }
    isSending = true;
    clearMessages();
    fill(statusLine, "Sending…");
    try {
      /** @type {import("./send.js").Members} */
      const members = values.fields.map((field) => [field.key, field.pieces()]);
      await act([["kind", [JSON.stringify(kind.kind)]], ...members]);
    } catch (error) {
      showError(error);
    }
    isSending = false;
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    send(async (members) => {
      keep(visitsDraft, values.draft());
      const job = await submitSpec(members, signal);
      if (!signal.aborted) {
        forget(unsentDraft);
        location.assign(`#/jobs/${job.id}`);
      }
    });
  }

  function check() {
    send(async (members) => fill(statusLine, describeEstimate(await checkSpec(members, signal))));
  }

  const unsent = recall(visitsDraft) === undefined ? recall(unsentDraft) : undefined;
  values.write(recall(visitsDraft) ?? unsent ?? start);
  const kept = element("p", { class: "quiet" }, unsent && "This is what you typed earlier, and did not run.");
  const run = element("button", { type: "submit", class: "primary" }, "Run");
  const buttons = actions(run, button("Check", check), statusLine);
  return {
    node: element("form", { onsubmit, autocomplete: "off" }, kept, values.nodes, errorLine, buttons),

    /** @param {Draft} draft */
    write(draft) {
      clearMessages();
      fill(kept);
      values.write(draft);
      onEdit();
    },

    /** @param {string} key @param {Json} value */
    set(key, value) {
      values.set(key, { value });
      onEdit();
    },
  };
}
