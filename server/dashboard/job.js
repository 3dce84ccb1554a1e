// One job: its progress while it runs, and then its pictures, results and files.

import { ask, eventsOf, pause, poll, Refusal, request } from "./api.js";
import { alertLine, badge, bar, button, card, element, facts, fill, quiet } from "./dom.js";
import { isUnusualWait, jobList } from "./joblist.js";
import { currentToken } from "./session.js";
import { asBytes, asDuration, asNumber, asPercent, asText, leavesOf } from "./units.js";
import { viewsOf } from "./views.js";

/** With a token a download passes through the page's memory. */
const MAX_BYTES_HELD = 2 ** 30;

function hasEnded(job) {
  return job.state !== "queued" && job.state !== "running";
}

function shellWord(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function curlCommand(path, ...words) {
  const header = currentToken() === null ? [] : ['-H "Authorization: Bearer $GPUSIM_TOKEN"'];
  return ["curl", ...header, shellWord(new URL(path, location.href).href), ...words].join(" ");
}

function commandCard(job) {
  const command = element(
    "pre",
    { tabindex: 0 },
    curlCommand("v1/jobs?wait=60", "-d", shellWord(JSON.stringify(job.spec))),
  );
  // The clipboard is offered only to pages on HTTPS or loopback.
  const copy = () => {
    getSelection().selectAllChildren(command);
    navigator.clipboard?.writeText(command.textContent);
  };
  return card("The same job with curl", command, button("Copy", copy));
}

function fileItem(job, file, errorLine) {
  const path = `v1/jobs/${job.id}/files/${encodeURIComponent(file.name)}`;
  const downloadWithToken = async (event) => {
    event.preventDefault();
    try {
      if (file.bytes > MAX_BYTES_HELD) {
        throw new Error(`This is too large for the page. Use: ${curlCommand(path, "-O")}`);
      }
      const href = URL.createObjectURL(await (await request(path)).blob());
      element("a", { href, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    } catch (error) {
      errorLine.textContent = error.message;
    }
  };
  const onclick = currentToken() === null ? null : downloadWithToken;
  return element(
    "li",
    {},
    element("a", { href: path, download: file.name, onclick }, file.name),
    ` ${asBytes(file.bytes)}`,
  );
}

function filesCard(job) {
  const errorLine = alertLine();
  const items = job.files.map((file) => fileItem(job, file, errorLine));
  return items.length > 0 && card("Files", element("ul", {}, items), errorLine);
}

function valuesCard(title, values) {
  const known = leavesOf(values ?? {}).filter(([, value]) => value !== null);
  return known.length > 0 && card(title, facts(known.map(([key, value]) => [key, asText(value)])));
}

function runCard({ timings, work, ...job }) {
  const parts = timings === null ? [] : ["queued", "setup", "compute", "output", "total"];
  return card(
    "Run",
    facts([
      ["user", job.user],
      ["submitted", new Date(job.submitted_at).toLocaleString()],
      ["sweep", job.parent !== null && element("a", { href: `#/jobs/${job.parent}` }, `Job ${job.parent}`)],
      ["device", job.device?.name],
      ["Slurm job", job.slurm?.id],
      ["node", job.slurm?.node],
      ["attempts", job.attempts > 1 && String(job.attempts)],
      ...parts.map((part) => [part, asDuration(timings[`${part}_ms`] / 1e3)]),
      [
        "speed",
        work?.per_second > 0 && `${asNumber(Number(Number(work.per_second).toPrecision(3)))} ${work.unit}/s`,
      ],
    ]),
  );
}

function actionsFor(job, errorLine) {
  const showError = (error) => fill(errorLine, error.message);
  const cancel = () => request(`v1/jobs/${job.id}/cancel`, { method: "POST" }).catch(showError);
  const remove = () => {
    if (confirm(`Delete job ${job.id} and its files?`)) {
      request(`v1/jobs/${job.id}`, { method: "DELETE" }).then(() => location.assign("#/"), showError);
    }
  };
  return [
    hasEnded(job) ? button("Delete", remove) : button("Cancel", cancel),
    element("a", { href: `#/new/${job.kind}?from=${job.id}` }, "Change and run again"),
  ];
}

/** The reason can change while the state does not, and so without an event. */
function waitingLine(job, signal) {
  const line = element("p", { id: "waiting" });
  const show = (waiting) => {
    line.className = isUnusualWait(waiting) ? "warning" : "quiet";
    line.textContent = waiting ? `Queued: ${waiting.detail}` : "";
  };
  // A list leaves out the spec, which may be megabytes long.
  const refresh = async () => {
    const { jobs } = await ask(`v1/jobs?before=${job.id + 1}&limit=1`, { signal });
    show(jobs[0]?.waiting);
  };
  show(job.waiting);
  poll(refresh, alertLine(), signal); // the event stream reports any error
  return line;
}

/** Returns a function that shows the job's progress. */
function draw(main, job, errorLine, signal) {
  document.title = `Job ${job.id}: ${job.state} · gpusimd`;
  const title = element("h1", {}, `Job ${job.id}: ${job.name ?? job.kind}`);
  const progress = element("div");
  const children = job.children !== null && hasEnded(job) && job.children;
  fill(
    main,
    element("div", { class: "heading" }, title, badge(job.state), actionsFor(job, errorLine)),
    !hasEnded(job) && progress,
    job.state === "queued" && waitingLine(job, signal),
    errorLine,
    job.error !== null && alertLine(`${job.error.code}: ${job.error.detail}`),
    job.warnings.map((warning) => element("p", { class: "warning" }, warning.detail)),
    element("div", { class: "cards" }, viewsOf(job, signal)),
    element(
      "div",
      { class: "cards" },
      valuesCard("Result", job.result),
      valuesCard("Children", children),
      runCard(job),
      valuesCard("Spec", job.spec),
    ),
    element("div", { class: "cards" }, filesCard(job), commandCard(job)),
    job.children !== null && jobList("Its jobs", { parent: job.id }, signal),
  );
  return (fraction) => fill(progress, bar(fraction, "Progress"), quiet(asPercent(fraction)));
}

export async function showJob({ main, signal, subject }) {
  const id = Number(subject);
  const errorLine = alertLine();
  let drawing = new AbortController();
  signal.addEventListener("abort", () => drawing.abort());
  let job = null;
  let showProgress = null;

  async function load() {
    job = await ask(`v1/jobs/${id}`, { signal });
    drawing.abort();
    drawing = new AbortController();
    const hadFocus = main.contains(document.activeElement);
    showProgress = draw(main, job, errorLine, drawing.signal);
    showProgress(job.progress);
    if (hadFocus) {
      main.focus({ preventScroll: true });
    }
  }

  async function follow() {
    for await (const event of eventsOf(id, signal)) {
      errorLine.textContent = "";
      if (event.state !== job.state && !hasEnded(job)) {
        await load();
      }
      showProgress(event.progress);
    }
  }

  await load();
  while (!hasEnded(job) && !signal.aborted) {
    await follow().catch((error) => {
      if (error instanceof Refusal && error.status < 429) {
        throw error;
      }
      errorLine.textContent = "The daemon cannot be reached. Trying again…";
    });
    await pause(1000);
  }
}
