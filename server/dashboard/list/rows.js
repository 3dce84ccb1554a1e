// The table of a list of jobs.

import { badge, bar, button, element, jobLink, table, tableRow } from "../base/dom.js";
import { asBytes, asCount, asDuration } from "../base/units.js";
import { groupBy } from "../base/values.js";

/**
 * @typedef {object} Listing
 * @property {JobSummary[]} jobs
 * @property {Map<number, JobSummary[]>} unfolded the latest children of each sweep that is unfolded
 */

/** @param {JobSummary} job */
export function hasEnded(job) {
  return job.state !== "queued" && job.state !== "running";
}

/**
 * Whether a job's `waiting` is more than its turn in the queue, or the moment before its end is stored.
 * @param {Remark | null} waiting
 */
export function isUnusualWait(waiting) {
  return waiting !== null && !["turn", "ending"].includes(waiting.code);
}

/** @param {JobSummary} job */
function timeOrProgress({ id, waiting, timings, progress }) {
  if (isUnusualWait(waiting)) {
    return element("span", { class: "warning", title: waiting?.detail }, waiting?.detail);
  }
  return timings === null ? bar(progress, `Job ${id}`) : asDuration(timings.total_ms / 1e3);
}

/** @param {Listing} listing */
export function everyJobOf({ jobs, unfolded }) {
  return [...jobs, ...[...unfolded.values()].flat()];
}

/**
 * A child goes by its swept values.
 * @param {Listing} listing
 * @param {import("./swept.js").SweptValues} swept
 */
function namesOf(listing, swept) {
  const names = new Map();
  for (const siblings of groupBy(everyJobOf(listing), (job) => String(job.parent)).values()) {
    const lines = swept.describe(siblings);
    siblings.forEach((job, i) => {
      names.set(job.id, lines[i] || job.name);
    });
  }
  return names;
}

/**
 * @param {Listing} listing
 * @param {import("./swept.js").SweptValues} swept
 * @param {((sweep: number) => void) | null} toggle Folds or unfolds a sweep; null where none is folded.
 */
export function jobTable(listing, swept, toggle) {
  const names = namesOf(listing, swept);

  /** @param {JobSummary} job */
  function kindOf({ id, kind, children }) {
    if (children === null) {
      return kind;
    }
    const label = `${kind} × ${children.count}`;
    const folding = { class: "small fold", "aria-expanded": String(listing.unfolded.has(id)) };
    return toggle === null ? label : button(label, () => toggle(id), folding);
  }

  /** @param {JobSummary} job */
  function rowOf(job, isNested = false) {
    const cells = [
      job.pinned !== null &&
        element("input", { type: "checkbox", value: job.id, "aria-label": `Select job ${job.id}` }),
      jobLink(job.id),
      [badge(job.state), job.pinned === true && [" ", badge("pinned")]],
      kindOf(job),
      element("span", { title: names.get(job.id) }, names.get(job.id)),
      timeOrProgress(job),
      job.bytes !== null && asBytes(job.bytes),
      job.user,
      new Date(job.submitted_at).toLocaleString(),
    ];
    return tableRow(cells, { "data-key": job.id, class: isNested && "child" });
  }

  /** @param {JobSummary} job */
  function nestedRowsOf({ id, children }) {
    const latest = listing.unfolded.get(id);
    if (latest === undefined || children === null) {
      return [];
    }
    const link = element("a", { href: `#/jobs/${id}` }, `All ${asCount(children.count, "job")}`);
    const rest = element(
      "tr",
      { "data-key": `all ${id}`, class: "child" },
      element("td"),
      element("td", { colspan: 8 }, link),
    );
    return [...latest.map((child) => rowOf(child, true)), ...(latest.length < children.count ? [rest] : [])];
  }

  const selectAll = element("input", { type: "checkbox", value: "all", "aria-label": "Select all" });
  return table(
    [selectAll, "Job", "State", "Kind", "Name or swept values", "Time", "Size", "User", "Submitted"],
    listing.jobs.flatMap((job) => [rowOf(job), ...nestedRowsOf(job)]),
  );
}
