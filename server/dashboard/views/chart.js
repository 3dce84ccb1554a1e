// What all plots share: Chart.js, in the page's colours. Each lasts until its signal is aborted.

import { element } from "../base/dom.js";
import { asNumber, digitsFor } from "../base/units.js";

/** Distinguishable with any common colour blindness, on light and dark backgrounds. */
const COLOURS = ["#12a08d", "#e08a00", "#3f8fe0", "#cc6fa8", "#d5502a", "#8c8c8c"];

const darkness = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} name */
function pageColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * More series than there are colours go from blue to red, in their order.
 * @param {number} index
 * @param {number} count
 */
export function seriesColour(index, count) {
  return count <= COLOURS.length
    ? COLOURS[index]
    : `hsl(${Math.round(260 * (1 - index / (count - 1)))}, 70%, 48%)`;
}

/**
 * With the digits to tell it from its neighbours.
 * @param {number} value
 * @param {number} _index
 * @param {{value: number}[]} ticks
 */
function tickLabel(value, _index, ticks) {
  const step = ticks.length > 1 ? ticks[1].value - ticks[0].value : value;
  return asNumber(value, Math.min(Math.max(6, digitsFor(value, value, step) + 1), 15));
}

/** @param {string | null} name @param {ChartJs} more Options of a scale. */
export function axis(name, more = {}) {
  const color = () => pageColour("--quiet");
  return {
    type: "linear",
    title: { display: name !== null, text: name, color },
    grid: { color: () => pageColour("--line") },
    ...more,
    ticks: { color, maxRotation: 0, callback: tickLabel, ...more.ticks },
  };
}

/**
 * The options of an axis of `count` things, at 0, 1, 2…, with at most `maxTicks` labelled.
 * @param {number} count
 * @param {number} maxTicks
 */
export function countingScale(count, maxTicks) {
  const step = Math.ceil(count / maxTicks);

  /** @param {ChartJs} scale */
  const afterBuildTicks = (scale) => {
    scale.ticks = Array.from({ length: Math.ceil(count / step) }, (_, i) => ({ value: i * step }));
  };
  return { min: -0.5, max: count - 0.5, afterBuildTicks };
}

/** @param {string} label @param {object[]} data @param {string} colour */
export function datasetOf(label, data, colour) {
  return {
    label,
    data,
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: 2,
    showLine: true,
    pointRadius: 0,
  };
}

/**
 * @param {string} description
 * @param {{datasets: object[], scales: object, tooltip?: object, plugins?: object[], hasLegend?: boolean,
 *   onClick?: Function}} plot
 * @param {AbortSignal} signal
 */
export function mount(
  description,
  { datasets, scales, tooltip = {}, plugins = [], hasLegend = false, onClick },
  signal,
) {
  signal.throwIfAborted();
  const canvas = element("canvas", { role: "img", "aria-label": description });
  const node = element("div", { class: "plot" }, canvas);
  const legend = { display: hasLegend, labels: { boxWidth: 12, color: pageColour("--text") } };
  const options = {
    animation: false,
    maintainAspectRatio: false,
    scales,
    onClick,
    plugins: { legend, tooltip },
  };
  const chart = new Chart(canvas, { type: "scatter", data: { datasets }, options, plugins });
  const recolour = () => {
    chart.options.plugins.legend.labels.color = pageColour("--text");
    chart.update();
  };
  darkness.addEventListener("change", recolour, { signal });
  signal.addEventListener("abort", () => chart.destroy());
  return { node, chart };
}
