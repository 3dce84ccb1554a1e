// A list of jobs that keeps itself up to date.

import { ask, poll } from "./api.js";
import { alertLine, badge, bar, button, card, element, picker, quiet, refill, table } from "./dom.js";
import { tokenWanted } from "./token.js";
import { asDuration } from "./units.js";

const PAGE_LENGTH = 20;
const STATES = ["any", "queued", "running", "done", "failed", "cancelled"];

/** Whether a job's `waiting` is more than its turn in the queue, or the moment before its end is stored. */
export function isUnusualWait(waiting) {
  return Boolean(waiting) && !["turn", "ending"].includes(waiting.code);
}

function timeOrProgress(job) {
  if (isUnusualWait(job.waiting)) {
    return element("span", { class: "warning", title: job.waiting.detail }, job.waiting.detail);
  }
  return job.timings === null ? bar(job.progress, `Job ${job.id}`) : asDuration(job.timings.total_ms / 1e3);
}

function rowOf(job) {
  return [
    element("a", { href: `#/jobs/${job.id}` }, `Job ${job.id}`),
    job.children === null ? job.kind : `${job.kind} × ${job.children.count}`,
    badge(job.state),
    timeOrProgress(job),
    job.user,
    new Date(job.submitted_at).toLocaleString(),
    job.name,
  ];
}

/** `filter` holds parameters of GET /v1/jobs. */
export function jobList(title, filter, signal) {
  const listed = element("div");
  const errorLine = alertLine();
  const pageStarts = [];
  let shown = "";
  let oldest = null;

  const turn = (change) => () => {
    change();
    refresh().catch(() => {}); // the next poll shows the error
  };
  const state = picker(
    "State",
    STATES,
    turn(() => pageStarts.splice(0)),
  );
  const newer = button(
    "Newer",
    turn(() => pageStarts.pop()),
  );
  const older = button(
    "Older",
    turn(() => oldest !== null && pageStarts.push(oldest)),
  );
  const whole = card(
    title,
    element("div", { class: "actions" }, state.node, newer, older),
    errorLine,
    listed,
  );

  async function refresh() {
    const query = new URLSearchParams({ ...filter, limit: PAGE_LENGTH + 1, before: pageStarts.at(-1) ?? "" });
    query.set("state", state.control.selectedIndex > 0 ? state.control.value : "");
    const { jobs } = await ask(`v1/jobs?${query}`, { signal }).catch((error) => {
      if (error.status === 401) {
        whole.replaceWith(tokenWanted());
      }
      throw error;
    });
    oldest = jobs.length > PAGE_LENGTH ? jobs[PAGE_LENGTH - 1].id : null;
    newer.hidden = pageStarts.length === 0;
    older.hidden = oldest === null;
    if (JSON.stringify(jobs) !== shown) {
      shown = JSON.stringify(jobs);
      const headings = ["Job", "Kind", "State", "Time", "User", "Submitted", "Name"];
      refill(
        listed,
        jobs.length > 0 ? table(headings, jobs.slice(0, PAGE_LENGTH).map(rowOf)) : quiet("No jobs."),
      );
    }
  }

  poll(refresh, errorLine, signal);
  return whole;
}
