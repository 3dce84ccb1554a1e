// A list of jobs that keeps itself up to date. Its filters, page and unfolded sweeps are all in the address.

import { getJobs, isRefusal, messageOf } from "../base/api.js";
import { actions, alertLine, button, card, element, fill, quiet } from "../base/dom.js";
import { renewable } from "../base/lifetimes.js";
import { patch } from "../base/patch.js";
import { address, changeQuery } from "../base/place.js";
import { poll } from "../base/poll.js";
import { tokenWanted } from "../token.js";
import { filterBar, PAGE_LENGTHS } from "./filters.js";
import { everyJobOf, jobTable } from "./rows.js";
import { selectionIn } from "./selection.js";
import { SweptValues } from "./swept.js";

const FILTERS = ["name", "user", "kind", "state"];
const UNFOLDED_LENGTH = 10;

/** @typedef {import("./rows.js").Listing & {hasOlder: boolean}} Page */

/**
 * `before` has the id that bounds each page after the first, and `open` the unfolded sweeps.
 * @param {string} key
 */
function idsIn(key) {
  return (address().query.get(key)?.split("-") ?? []).map(Number);
}

/** @param {number | null} sweep */
function isFolding(sweep) {
  return sweep === null && !address().query.has("children");
}

/** @param {number | null} sweep @param {AbortSignal} signal @returns {Promise<Page>} */
async function readPage(sweep, signal) {
  const { query } = address();
  const filter = Object.fromEntries(FILTERS.map((key) => [key, query.get(key) ?? ""]));
  const length = Number(PAGE_LENGTHS.find((rows) => rows === query.get("rows")) ?? PAGE_LENGTHS[0]);
  const parent = isFolding(sweep) ? "none" : (sweep ?? "");
  const before = idsIn("before").at(-1) ?? "";
  const found = await getJobs({ ...filter, parent, before, limit: length + 1 }, signal);
  const jobs = found.slice(0, length);

  const open = isFolding(sweep) ? idsIn("open") : [];
  const unfolded = new Map();
  for (const { id } of jobs.filter((job) => open.includes(job.id))) {
    unfolded.set(id, await getJobs({ parent: id, limit: UNFOLDED_LENGTH }, signal));
  }
  return { jobs, unfolded, hasOlder: found.length > length };
}

function nothingFound() {
  const isNarrowed = [...FILTERS, "before"].some((key) => address().query.has(key));
  return quiet(isNarrowed ? "No jobs match." : "No jobs.");
}

/**
 * The children of one sweep, or with null everyone's jobs.
 * @param {number | null} sweep
 * @param {AbortSignal} signal
 */
export function jobList(sweep, signal) {
  const filters = element("div");
  const errorLine = alertLine();
  const listed = element("div");
  const newest = button("Newest", () => turnTo([]));
  const newer = button("Newer", () => turnTo(idsIn("before").slice(0, -1)));
  const older = button("Older", turnToOlder);
  const paging = actions();
  const selection = selectionIn(listed, watch);
  const whole = card(
    sweep === null ? "Jobs" : "Its jobs",
    filters,
    paging,
    selection.outcome,
    errorLine,
    listed,
  );
  const swept = new SweptValues();
  const nextWatch = renewable(signal);

  /**
   * Null from a change of the address until its page has come.
   * @type {Page | null}
   */
  let shown = null;

  /** @param {number[]} bounds */
  function turnTo(bounds) {
    changeQuery({ before: bounds.join("-") });
    watch();
  }

  function turnToOlder() {
    if (shown?.hasOlder) {
      turnTo([...idsIn("before"), shown.jobs[shown.jobs.length - 1].id]);
    }
  }

  /** @param {number} id */
  function toggle(id) {
    const open = idsIn("open");
    changeQuery({
      open: (open.includes(id) ? open.filter((other) => other !== id) : [...open, id]).join("-"),
    });
    watch();
  }

  function drawTable() {
    if (shown !== null) {
      const folding = isFolding(sweep) ? toggle : null;
      patch(listed, shown.jobs.length > 0 ? jobTable(shown, swept, folding) : nothingFound());
      selection.update(everyJobOf(shown));
    }
  }

  /** @param {Page} page @param {AbortSignal} watching */
  function show(page, watching) {
    shown = page;
    newest.disabled = idsIn("before").length === 0;
    newer.disabled = newest.disabled;
    older.disabled = !page.hasOlder;
    patch(errorLine);
    drawTable();
    swept.load(everyJobOf(page), watching).then(
      (hasLearnt) => hasLearnt && drawTable(),
      (error) => watching.aborted || showError(error),
    );
  }

  /** @param {unknown} error */
  function showError(error) {
    if (isRefusal(error, 401)) {
      nextWatch();
      whole.replaceWith(tokenWanted());
    } else {
      patch(errorLine, messageOf(error));
    }
  }

  function watch() {
    const watching = nextWatch();
    shown = null;

    // The controls come with the first page, so that they never push a table aside.
    async function read() {
      if (!filters.hasChildNodes()) {
        fill(filters, await filterBar(sweep !== null, watch, watching));
        fill(paging, newest, newer, older, selection.buttons);
      }
      return readPage(sweep, watching);
    }
    poll({ read, show: (page) => show(page, watching), showError }, watching);
  }

  watch();
  return whole;
}
