// One job: its progress while it runs, and then its pictures, results and files.

import { getJob, getJobs, getKinds, isRefusal, messageOf } from "../base/api.js";
import { alertLine, badge, card, element, fill } from "../base/dom.js";
import { renewable } from "../base/lifetimes.js";
import { patch } from "../base/patch.js";
import { poll } from "../base/poll.js";
import { jobList } from "../list/joblist.js";
import { hasEnded } from "../list/rows.js";
import { sweptValuesOf } from "../list/swept.js";
import { viewsOf } from "../views/views.js";
import { actionsFor, sequelLinks } from "./actions.js";
import { commandCard } from "./curl.js";
import { exportCard } from "./export.js";
import { filesCard } from "./files.js";
import { resultCards, specCard } from "./result.js";
import { newsOf, runFacts, sweepLine } from "./state.js";

/** Most jobs are short, so the first looks come soon. */
const FIRST_INTERVAL_MS = 100;

/** @param {Content[]} children */
function cards(...children) {
  return element("div", { class: "cards" }, children);
}

/**
 * A list has it without its spec and result, which may be megabytes long.
 * @param {number} id
 * @param {AbortSignal} signal
 */
async function getSummary(id, signal) {
  const [job] = await getJobs({ before: id + 1, limit: 1 }, signal);
  return job?.id === id ? job : null;
}

/** @param {Job} job @param {AbortSignal} signal */
async function readSweepLine(job, signal) {
  return job.parent !== null && sweepLine(job.parent, sweptValuesOf(job, await getJob(job.parent, signal)));
}

/** @param {Visit} visit */
export async function showJob({ main, signal, subject }) {
  const id = Number(subject);
  let [job, kinds] = await Promise.all([getJob(id, signal), getKinds(signal)]);
  const kind = /** @type {Kind} */ (kinds.find((one) => one.kind === job.kind));
  const origin = await readSweepLine(job, signal);

  const heading = element("div", { class: "heading" });
  const actionError = alertLine(); // it stays until the user's next action
  const readingError = alertLine();
  const news = element("div", { class: "news" });
  const run = element("div");
  const details = element("div", { class: "stack" });
  const nextDrawing = renewable(signal);
  const nextWatch = renewable(signal);

  /** @param {JobSummary} latest */
  function showState(latest) {
    document.title = `Job ${id}: ${latest.state} · gpusimd`;
    const title = element("h1", {}, `Job ${id}: ${latest.name ?? latest.kind}`);
    patch(
      heading,
      title,
      badge(latest.state),
      latest.pinned === true && badge("pinned"),
      actionsFor(latest, actionError, signal),
    );
    patch(news, newsOf(latest));
    patch(run, runFacts(latest));
  }

  /** What changes only when the job ends. */
  function showDetails() {
    const [result, ...resultTables] = resultCards(job, kind);
    fill(
      details,
      sequelLinks(job, kind),
      cards(viewsOf(job, nextDrawing())),
      cards(resultTables),
      cards(result, card("Run", run), specCard(job)),
      cards(filesCard(job, kind, signal), commandCard(job), hasEnded(job) && exportCard(job, signal)),
    );
  }

  function showDeleted() {
    nextWatch();
    nextDrawing();
    document.title = `Job ${id}: deleted · gpusimd`;
    fill(main, card(`Job ${id}`, alertLine("It has been deleted.")));
  }

  async function read() {
    const latest = await getSummary(id, signal);
    const hasJustEnded = latest !== null && hasEnded(latest) && !hasEnded(job);
    return { latest, ended: hasJustEnded ? await getJob(id, signal) : null };
  }

  /** @param {{latest: JobSummary | null, ended: Job | null}} answer */
  function show({ latest, ended }) {
    patch(readingError);
    if (latest === null) {
      showDeleted();
      return;
    }
    showState(latest);
    if (ended !== null) {
      job = ended;
      showDetails();
    }
  }

  /** @param {unknown} error */
  function showError(error) {
    if (isRefusal(error, 404)) {
      showDeleted();
    } else {
      patch(readingError, messageOf(error));
    }
  }

  signal.throwIfAborted();
  showState(job);
  showDetails();
  fill(main, heading, origin, actionError, readingError, news, details, job.children && jobList(id, signal));
  poll(
    { read, show, showError, firstIntervalMs: hasEnded(job) ? undefined : FIRST_INTERVAL_MS },
    nextWatch(),
  );
}
