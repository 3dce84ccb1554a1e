// What can be done with a job: cancel, delete or pin it, run it again, or go on from its files.

import { messageOf, request } from "../base/api.js";
import { actions, button, element, fill } from "../base/dom.js";
import { asCount } from "../base/units.js";
import { valueAt } from "../base/values.js";
import { hasEnded } from "../list/rows.js";

/** @param {JobSummary} job */
function questionOfDeleting({ id, children }) {
  return children === null
    ? `Delete job ${id} and its files?`
    : `Delete sweep ${id}, together with its ${asCount(children.count, "job")} and all their files?`;
}

/** @param {JobSummary} job @param {HTMLElement} errorLine @param {AbortSignal} signal */
export function actionsFor(job, errorLine, signal) {
  /**
   * Gives whether it was done.
   * @param {string} label
   * @param {string} method
   * @param {string} path
   */
  async function act(label, method, path) {
    fill(errorLine);
    try {
      await request(path, { method });
      return true;
    } catch (error) {
      fill(errorLine, `${label} failed: ${messageOf(error)}`);
      return false;
    }
  }

  async function remove() {
    const isDeleted =
      confirm(questionOfDeleting(job)) && (await act("Delete", "DELETE", `v1/jobs/${job.id}`));
    if (isDeleted && !signal.aborted) {
      location.replace(job.parent === null ? "#/" : `#/jobs/${job.parent}`);
    }
  }

  const cancel = () => act("Cancel", "POST", `v1/jobs/${job.id}/cancel`);
  const pin = () => act("Pin", "POST", `v1/jobs/${job.id}/pin`);
  const unpin = () => act("Unpin", "POST", `v1/jobs/${job.id}/unpin`);
  const pinning = { "data-key": "pin", title: "Keep it and its inputs, however old it gets" };
  const cancelLabel = job.children === null ? "Cancel" : "Cancel all its jobs";
  return [
    hasEnded(job) ? button("Delete", remove, { "data-key": "delete" }) : button(cancelLabel, cancel),
    job.pinned ? button("Unpin", unpin, { "data-key": "unpin" }) : button("Pin", pin, pinning),
    element("a", { href: `#/new/${job.kind}?from=${job.id}` }, "Change and run again"),
  ];
}

/**
 * Only the files of a job that is done can begin another.
 * @param {Job} job
 * @param {Kind} kind
 */
export function sequelLinks(job, kind) {
  const written = job.state === "done" ? job.files.map((file) => file.name) : [];
  const links = kind.sequels
    .filter((sequel) => written.includes(sequel.file))
    .filter((sequel) => sequel.barred_by === null || !valueAt(job, sequel.barred_by))
    .map((sequel) => {
      const query = new URLSearchParams({ from: String(job.id), file: sequel.file });
      return element("a", { class: "sequel", href: `#/new/${sequel.kind}?${query}` }, sequel.title);
    });
  return links.length > 0 && actions(links);
}
