// What a job's summary says: how far it is, what it has found so far, and how it ran.

import { alertLine, bar, element, facts, jobLink, quiet, warning } from "../base/dom.js";
import { asText, foldedIfLong } from "../base/labels.js";
import { asBytes, asCount, asDuration, asNumber, asPercent } from "../base/units.js";
import { hasEnded, isUnusualWait } from "../list/rows.js";

const TIMINGS = ["queued", "setup", "compute", "output", "total"];

/** @param {number} parent @param {[key: string, text: string][]} values */
export function sweepLine(parent, values) {
  return element(
    "div",
    { id: "swept" },
    element("p", {}, "Part of the sweep ", jobLink(parent), values.length > 0 && ", with"),
    facts(values.map(([key, text]) => [key, foldedIfLong(text)])),
  );
}

/** @param {Remark} waiting */
function waitingLine(waiting) {
  const attributes = { id: "waiting", class: isUnusualWait(waiting) ? "warning" : "quiet" };
  return element("p", attributes, `Queued: ${waiting.detail}`);
}

/** @param {NonNullable<JobSummary["children"]>} children */
function childrenLine({ count, done, failed, cancelled }) {
  const ends = Object.entries({ done, failed, cancelled }).map(
    ([state, n]) => `${n.toLocaleString("en")} ${state}`,
  );
  return element("p", {}, `A sweep of ${asCount(count, "job")}: ${ends.join(", ")}.`);
}

/** @param {JsonObject} interim */
function foundSoFar(interim) {
  const found = facts(Object.entries(interim).map(([name, value]) => [name, asText(value)]));
  return element("div", { id: "interim" }, element("h2", {}, "So far"), found);
}

/** @param {JobSummary} job */
export function newsOf(job) {
  return [
    !hasEnded(job) && [bar(job.progress, "Progress"), quiet(asPercent(job.progress))],
    job.children !== null && childrenLine(job.children),
    job.waiting !== null && waitingLine(job.waiting),
    job.interim !== null && foundSoFar(job.interim),
    job.error !== null && alertLine(`${job.error.code}: ${job.error.detail}`),
    job.warnings.map(({ detail }) => warning(detail)),
  ];
}

/** @param {JobSummary} job */
export function runFacts({ timings, work, ...job }) {
  const speed = Number(work?.per_second);

  /** @type {[string, Content][]} */
  const durations = TIMINGS.map((part) => [part, timings && asDuration(timings[`${part}_ms`] / 1e3)]);
  return facts([
    ["user", job.user],
    ["submitted", new Date(job.submitted_at).toLocaleString()],
    ["device", job.device?.name],
    ["Slurm job", job.slurm && String(job.slurm.id)],
    ["node", job.slurm?.node],
    ["attempts", job.attempts > 1 && String(job.attempts)],
    ...durations,
    ["files", Boolean(job.bytes) && asBytes(Number(job.bytes))],
    ["speed", speed > 0 && `${asNumber(speed, 3)} ${work?.unit}/s`],
  ]);
}
