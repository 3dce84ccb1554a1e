// The first page: the devices, the queue and the jobs.

import { get, messageOf } from "../base/api.js";
import { isOutOfContact, onContactChange } from "../base/contact.js";
import { alertLine, badge, bar, card, element, facts, fill, quiet, table, tableRow } from "../base/dom.js";
import { patch } from "../base/patch.js";
import { poll } from "../base/poll.js";
import { asBytes, asDuration, asPercent } from "../base/units.js";
import { livePlot } from "../views/liveplot.js";
import { jobList } from "./joblist.js";

/** @param {Device} device */
function labelOf(device) {
  return `${device.backend === "cuda" ? "GPU" : "CPU"} ${device.index}`;
}

/** @param {string} label @param {number | null} bytes @param {number} whole @returns {[string, Content]} */
function memoryGauge(label, bytes, whole) {
  const isKnown = bytes !== null && whole > 0;
  return [label, isKnown && [`${asBytes(bytes)} of ${asBytes(whole)}`, bar(bytes / whole, label)]];
}

/** @param {Device} device */
function deviceCard(device) {
  const { utilization, power_w: watts } = device;
  const state = device.state === "ready" && !device.healthy ? "stuck" : device.state;
  return card(
    [labelOf(device), " ", badge(state)],
    quiet(device.name),
    element("p", { class: "error" }, device.reason),
    facts([
      ["Load", utilization !== null && [asPercent(utilization), bar(utilization, "Load")]],
      memoryGauge("Memory used", device.memory_used, device.memory_total),
      memoryGauge("Reserved", device.memory_reserved, device.memory_limit),
      ["Jobs", `${device.streams_busy} of ${device.streams} streams`],
      ["Temperature", device.temperature_c !== null && `${device.temperature_c} °C`],
      ["Power", watts !== null && `${Math.round(watts)} W`],
      ["Restarts", device.restarts > 0 && String(device.restarts)],
    ]),
  );
}

/**
 * The users have a box of one height, so that the list below does not move as they come and go.
 * @param {Status} status
 */
function queueCard({ jobs, users, recent }) {
  const rows = users.map(({ user, running, queued }) => tableRow([user, String(running), String(queued)]));
  const busy =
    rows.length > 0 ? table(["User", "Running", "Queued"], rows) : "Nothing is running or waiting.";
  return card(
    "Queue",
    quiet(
      `${recent.jobs_ended} ended in the last ${recent.seconds} s. In all, ${jobs.done} done and ${jobs.failed} failed.`,
    ),
    element("div", { class: "queue" }, busy),
  );
}

/** @param {Status} status @returns {[string, number][]} */
function loadsOf({ devices }) {
  const measured = devices.filter((device) => device.utilization !== null);
  if (measured.length > 0) {
    return measured.map((device) => [labelOf(device), 100 * Number(device.utilization)]);
  }
  return devices.map((device) => [
    `${labelOf(device)}: streams in use`,
    (100 * device.streams_busy) / device.streams,
  ]);
}

/** @param {Status | null} status Null while it is not known. */
function headingOf(status) {
  return [
    element("h1", {}, "Overview"),
    isOutOfContact() ? badge("unreachable") : status !== null && badge(status.state),
    status !== null && quiet(`Version ${status.version}, up ${asDuration(status.uptime_s)}`),
  ];
}

/** @param {Visit} visit */
export function showOverview({ main, signal }) {
  document.title = "Overview · gpusimd";
  const heading = element("div", { class: "heading" }, headingOf(null));
  const errorLine = alertLine();
  const noGpu = element("p", { class: "warning" });
  const cards = element("div", { class: "cards" });
  const load = livePlot("Load in percent", { max: 100 }, signal);
  const queue = livePlot("Jobs", { suggestedMax: 4 }, signal);
  const plots = [card("Load, %", load.node), card("Jobs under way", queue.node)];
  fill(
    main,
    heading,
    errorLine,
    noGpu,
    cards,
    element("div", { class: "cards" }, plots),
    jobList(null, signal),
  );

  /** @type {Status | null} */
  let latest = null;

  /** @param {Status} status */
  function show(status) {
    latest = status;
    patch(heading, headingOf(status));
    patch(errorLine, status.storage !== null && `No new job can be stored: ${status.storage}`);
    patch(noGpu, status.no_gpu !== null && `No GPU: ${status.no_gpu}`);
    patch(cards, status.devices.map(deviceCard), queueCard(status));
    load.add(loadsOf(status));
    queue.add([
      ["running", status.jobs.running],
      ["queued", status.jobs.queued],
    ]);
  }

  /** @param {unknown} error */
  function showError(error) {
    latest = null;
    patch(heading, headingOf(null));
    patch(errorLine, messageOf(error));
    patch(cards);
  }

  onContactChange(() => patch(heading, headingOf(latest)), signal);
  poll({ read: () => get("status", signal), show, showError }, signal);
}
