// Cancelling or deleting the jobs that are ticked in a list.

import { isRefusal, messageOf, request } from "../base/api.js";
import { button, element, fill } from "../base/dom.js";
import { asBytes, asCount } from "../base/units.js";
import { hasEnded } from "./rows.js";

/** @param {JobSummary[]} jobs */
function questionOfDeleting(jobs) {
  const children = jobs.reduce((sum, job) => sum + (job.children?.count ?? 0), 0);
  const bytes = jobs.reduce((sum, job) => sum + (job.bytes ?? 0), 0);
  const others = children > 0 ? `, the ${asCount(children, "job")} in the sweeps among them,` : "";
  return `Delete ${asCount(jobs.length, "job")}${others} and ${asBytes(bytes)} of files?`;
}

/**
 * Goes on past a refusal, and gives a line for each. A job that has gone already is none.
 * @param {JobSummary[]} jobs
 * @param {(id: number) => Promise<unknown>} act
 */
async function actOnEach(jobs, act) {
  const failures = [];
  for (const { id } of jobs) {
    try {
      await act(id);
    } catch (error) {
      if (!isRefusal(error, 404)) {
        failures.push(`Job ${id}: ${messageOf(error)}`);
      }
    }
  }
  return failures;
}

/**
 * Only jobs that are in view are ever selected.
 * @param {HTMLElement} listed It holds a checkbox for each job, whose value is its id, and one for "all".
 * @param {() => void} onDone
 */
export function selectionIn(listed, onDone) {
  const outcome = element("p", { class: "error outcome", role: "alert" });
  const cancelButton = button("Cancel selected", cancel, { disabled: true });
  const deleteButton = button("Delete selected", remove, { disabled: true });

  /** @type {JobSummary[]} */
  let selectable = [];

  /** @type {Set<number>} */
  let ids = new Set();

  /** A sweep stands for its children. The newest come first, since a job may need an older one's files. */
  function selected() {
    return selectable
      .filter((job) => ids.has(job.id) && !ids.has(Number(job.parent)))
      .sort((one, other) => other.id - one.id);
  }

  function show() {
    for (const box of listed.querySelectorAll("input")) {
      box.checked =
        box.value === "all" ? ids.size > 0 && ids.size === selectable.length : ids.has(Number(box.value));
    }
    cancelButton.disabled = selected().every(hasEnded);
    deleteButton.disabled = ids.size === 0;
  }

  /** @param {JobSummary[]} jobs @param {(id: number) => Promise<unknown>} act */
  async function carryOut(jobs, act) {
    fill(outcome);
    fill(outcome, (await actOnEach(jobs, act)).join("\n"));
    onDone();
  }

  function cancel() {
    const unfinished = selected().filter((job) => !hasEnded(job));
    carryOut(unfinished, (id) => request(`v1/jobs/${id}/cancel`, { method: "POST" }));
  }

  function remove() {
    if (confirm(questionOfDeleting(selected()))) {
      carryOut(selected(), (id) => request(`v1/jobs/${id}`, { method: "DELETE" }));
    }
  }

  listed.addEventListener("change", (event) => {
    const box = /** @type {HTMLInputElement} */ (event.target);
    for (const id of box.value === "all" ? selectable.map((job) => job.id) : [Number(box.value)]) {
      if (box.checked) {
        ids.add(id);
      } else {
        ids.delete(id);
      }
    }
    show();
  });
  return {
    buttons: [cancelButton, deleteButton],
    outcome,

    /** @param {JobSummary[]} jobs Those that are now listed. */
    update(jobs) {
      selectable = jobs.filter((job) => job.pinned !== null);
      ids = new Set(selectable.map((job) => job.id).filter((id) => ids.has(id)));
      show();
    },
  };
}
