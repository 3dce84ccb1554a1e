// Curves and points against one axis.

import { button, element } from "../base/dom.js";
import { extremesOf } from "../base/values.js";
import { axis, countingScale, datasetOf, mount, seriesColour } from "./chart.js";
import { errorBars, roomForErrors } from "./errorbars.js";

const MAX_MARKED_POINTS = 100;
const MAX_POINTS = 4000;
const MAX_CATEGORY_TICKS = 40;
const LOGARITHMIC_SPAN = 1000;

/** Chart.js's name for each marker, and a character that looks like it. */
const MARKERS = [
  ["circle", "●"],
  ["triangle", "▲"],
  ["rect", "■"],
  ["rectRot", "◆"],
];

/**
 * A point with an `error` has a bar of that length above it and below.
 * @typedef {{x: number, y: number, error?: number}} Point
 */

/** @param {number[]} values */
function spansDecades(values) {
  const { min, max } = extremesOf(values);
  return min > 0 && max > LOGARITHMIC_SPAN * min;
}

/**
 * Whether a linear axis would put half of them in its first tenth, as it never does with even steps.
 * @param {number[]} values
 */
function isCrowdedAtStart(values) {
  const sorted = Float64Array.from(new Set(values)).sort();
  return sorted[Math.floor((sorted.length - 1) / 2)] < sorted[sorted.length - 1] / 10;
}

/**
 * A logarithmic one has a tick at each power of ten.
 * @param {number[]} values
 * @param {boolean} isLogarithmic
 */
function numericScale(values, isLogarithmic) {
  if (!isLogarithmic) {
    return { ticks: values.every(Number.isInteger) ? { precision: 0 } : {} };
  }

  /** @param {{ticks: {value: number}[]}} scale */
  const afterBuildTicks = (scale) => {
    scale.ticks = scale.ticks.filter(({ value }) => value.toExponential(3).startsWith("1.000"));
  };
  return { type: "logarithmic", afterBuildTicks };
}

/** @param {string[]} categories */
function categoryScale(categories) {
  const ticks = { maxRotation: 60, callback: (/** @type {number} */ index) => categories[index] };
  return { ...countingScale(categories.length, MAX_CATEGORY_TICKS), ticks };
}

/**
 * Keeps the lowest and the highest point of each stretch, so that no peak is lost.
 * @param {Point[]} points
 */
function decimate(points) {
  const stretch = Math.ceil((2 * points.length) / MAX_POINTS);
  if (stretch <= 2) {
    return points;
  }
  const kept = [];
  for (let first = 0; first < points.length; first += stretch) {
    const byHeight = points.slice(first, first + stretch).sort((one, other) => one.y - other.y);
    kept.push(...[byHeight[0], byHeight[byHeight.length - 1]].sort((one, other) => one.x - other.x));
  }
  return kept;
}

/**
 * Chart.js's own legend leaves out what does not fit. A press hides or shows a curve.
 * @param {ChartJs} chart
 */
function legendOf(chart) {
  /** @param {ChartJs} dataset @param {number} index */
  const itemOf = (dataset, index) => {
    const marker = element("span", { "aria-hidden": "true" }, MARKERS[index % MARKERS.length][1]);
    marker.style.color = dataset.borderColor;
    const toggle = () => {
      chart.setDatasetVisibility(index, !chart.isDatasetVisible(index));
      item.ariaPressed = String(chart.isDatasetVisible(index));
      chart.update();
    };
    const item = button([marker, " ", dataset.label], toggle, {
      class: "small plain",
      "aria-pressed": "true",
    });
    return item;
  };
  return element("div", { class: "legend" }, chart.data.datasets.map(itemOf));
}

/**
 * Points are joined only where x rises all the way.
 * @template {Point} P
 * @param {object} plot
 * @param {string} plot.xName
 * @param {string} plot.yName
 * @param {{label: string, points: P[]}[]} plot.series
 * @param {string[]} [plot.categories] What x = 0, 1, 2… stand for, where they are not numbers.
 * @param {boolean} [plot.isUnordered] Whether x only tells the points apart, so that none are joined.
 * @param {(point: P) => string[]} [plot.describe] The lines of a point's tooltip.
 * @param {(point: P) => void} [plot.open] For a click on a point.
 * @param {AbortSignal} signal
 */
export function linePlot({ xName, yName, series, categories, isUnordered, describe, open }, signal) {
  const datasets = series.map(({ label, points }, index) => {
    const known = points.filter(({ y }) => Number.isFinite(y));
    const showLine = !isUnordered && known.every(({ x }, i) => i === 0 || x > known[i - 1].x);
    return {
      ...datasetOf(label, showLine ? decimate(known) : known, seriesColour(index, series.length)),
      showLine,
      pointStyle: MARKERS[index % MARKERS.length][0],
      pointRadius: showLine && known.length > MAX_MARKED_POINTS ? 0 : 3,
      pointHitRadius: 6,
    };
  });
  const all = /** @type {Point[]} */ (datasets.flatMap((dataset) => dataset.data));
  const [xs, ys] = [all.map(({ x }) => x), all.map(({ y }) => y)];
  const xScale = categories
    ? categoryScale(categories)
    : numericScale(xs, spansDecades(xs) && isCrowdedAtStart(xs));
  const scales = {
    x: axis(xName, { bounds: new Set(xs).size > MAX_MARKED_POINTS ? "data" : "ticks", ...xScale }),
    y: axis(yName, { ...numericScale(ys, spansDecades(ys)), ...roomForErrors(all, spansDecades(ys)) }),
  };

  /** @param {{raw: P, dataset: {label: string}}} item */
  const label = ({ raw, dataset }) => describe?.(raw) ?? `${xName} ${raw.x}: ${dataset.label} ${raw.y}`;

  /**
   * A finger has no other way to see a tooltip.
   * @param {ChartJs} event
   * @param {ChartJs[]} items
   */
  const onClick = ({ native }, [item]) => {
    if (item !== undefined && native.pointerType !== "touch") {
      const point = /** @type {P} */ (datasets[item.datasetIndex].data[item.index]);
      setTimeout(() => open?.(point)); // Chart.js must not be destroyed while it handles an event
    }
  };
  const tooltip = { callbacks: { label } };
  const { node, chart } = mount(
    `${yName} against ${xName}`,
    { datasets, scales, tooltip, onClick, plugins: [errorBars] },
    signal,
  );
  return [node, series.length > 1 && legendOf(chart)];
}
