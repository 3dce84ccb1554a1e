// The first page: the devices, the queue and the latest jobs.

import { ask, poll } from "./api.js";
import { livePlot } from "./charts.js";
import { alertLine, badge, bar, card, element, facts, fill, quiet, table } from "./dom.js";
import { jobList } from "./joblist.js";
import { asBytes, asDuration, asPercent } from "./units.js";

function labelOf(device) {
  return `${device.backend === "cuda" ? "GPU" : "CPU"} ${device.index}`;
}

function gauge(label, part, whole, text) {
  return [label, part === null ? null : [text(), bar(whole > 0 ? part / whole : 0, label)]];
}

function deviceCard(device) {
  const { utilization, memory_used: used, memory_reserved: reserved, power_w: watts } = device;
  const state = device.state === "ready" && !device.healthy ? "stuck" : device.state;
  return card(
    [labelOf(device), " ", badge(state)],
    quiet(device.name),
    element("p", { class: "error" }, device.reason),
    facts([
      gauge("Load", utilization, 1, () => asPercent(utilization)),
      gauge(
        "Memory used",
        used,
        device.memory_total,
        () => `${asBytes(used)} of ${asBytes(device.memory_total)}`,
      ),
      gauge(
        "Reserved",
        device.memory_limit > 0 ? reserved : null,
        device.memory_limit,
        () => `${asBytes(reserved)} of ${asBytes(device.memory_limit)}`,
      ),
      ["Jobs", `${device.streams_busy} of ${device.streams} streams`],
      ["Temperature", device.temperature_c !== null && `${device.temperature_c} °C`],
      ["Power", watts !== null && `${Math.round(watts)} W`],
      ["Restarts", device.restarts > 0 && String(device.restarts)],
    ]),
  );
}

function queueCard({ jobs, users, recent }) {
  const rows = users.map(({ user, running, queued }) => [user, String(running), String(queued)]);
  return card(
    "Queue",
    quiet(
      `${recent.jobs_ended} ended in the last ${recent.seconds} s. In all, ${jobs.done} done and ${jobs.failed} failed.`,
    ),
    rows.length > 0
      ? table(["User", "Running", "Queued"], rows)
      : element("p", {}, "Nothing is running or waiting."),
  );
}

function loadsOf({ devices }) {
  const measured = devices.filter((device) => device.utilization !== null);
  if (measured.length > 0) {
    return measured.map((device) => [labelOf(device), 100 * device.utilization]);
  }
  return devices.map((device) => [
    `${labelOf(device)}: streams in use`,
    (100 * device.streams_busy) / device.streams,
  ]);
}

export function showOverview({ main, signal }) {
  document.title = "Overview · gpusimd";
  const heading = element("div", { class: "heading" });
  const errorLine = alertLine();
  const noGpu = element("p", { class: "warning" });
  const cards = element("div", { class: "cards" });
  const load = livePlot("Load in percent", { max: 100 }, signal);
  const queue = livePlot("Jobs", { suggestedMax: 4 }, signal);
  const plots = element(
    "div",
    { class: "cards" },
    card("Load, %", load.node),
    card("Jobs under way", queue.node),
  );
  fill(main, heading, errorLine, noGpu, cards, plots, jobList("Jobs", {}, signal));

  const refresh = async () => {
    const status = await ask("status", { signal });
    const summary = `Version ${status.version}, up ${asDuration(status.uptime_s)}`;
    fill(heading, element("h1", {}, "Overview"), badge(status.state), quiet(summary));
    fill(noGpu, status.no_gpu !== null && `No GPU: ${status.no_gpu}`);
    fill(cards, status.devices.map(deviceCard), queueCard(status));
    load.add(loadsOf(status));
    queue.add([
      ["running", status.jobs.running],
      ["queued", status.jobs.queued],
    ]);
    if (status.storage !== null) {
      throw new Error(`No new job can be stored: ${status.storage}`);
    }
  };
  poll(refresh, errorLine, signal);
}
