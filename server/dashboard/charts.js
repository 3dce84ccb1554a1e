// Plots, drawn by Chart.js in the page's colours. Each lasts until its signal is aborted.

import { element } from "./dom.js";
import { asNumber } from "./units.js";

/** Distinguishable with any common colour blindness, on light and dark backgrounds. */
const COLOURS = ["#12a08d", "#e08a00", "#3f8fe0", "#cc6fa8", "#d5502a", "#8c8c8c"];
const HEAT = [
  [40, 20, 90],
  [45, 100, 145],
  [30, 160, 135],
  [130, 210, 75],
  [250, 230, 40],
];
const LIVE_SECONDS = 120;
const MAX_MARKED_POINTS = 100;
const MAX_POINTS = 4000;

export const MAX_SERIES = COLOURS.length;

const { Chart } = window;
const darkness = matchMedia("(prefers-color-scheme: dark)");
const pageColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

function axis(name, more = {}) {
  const color = () => pageColour("--quiet");
  const labelled = more.type === "category" ? {} : { callback: asNumber };
  return {
    type: "linear",
    title: { display: name !== null, text: name, color },
    grid: { color: () => pageColour("--line") },
    ...more,
    ticks: { color, maxRotation: 0, ...labelled, ...more.ticks },
  };
}

function mount(description, { datasets, scales, tooltip = {}, plugins = [] }, signal) {
  const canvas = element("canvas", { role: "img", "aria-label": description });
  const node = element("div", { class: "plot" }, canvas);
  const legend = { display: datasets.length !== 1, labels: { boxWidth: 12 } };
  const options = { animation: false, maintainAspectRatio: false, scales, plugins: { legend, tooltip } };
  const chart = new Chart(canvas, { type: "scatter", data: { datasets }, options, plugins });
  const recolour = () => {
    chart.options.plugins.legend.labels.color = pageColour("--text");
    chart.update();
  };
  recolour();
  darkness.addEventListener("change", recolour, { signal });
  signal.addEventListener("abort", () => chart.destroy());
  return { node, chart };
}

function datasetOf(label, data, index) {
  const colour = COLOURS[index % COLOURS.length];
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

/** Logarithmic for positive values that span over three decades, with a tick at each power of ten. */
function scaleFor(values, { isEvenlySpaced = false } = {}) {
  if (values.some((value) => typeof value === "string")) {
    return { type: "category", labels: [...new Set(values)], offset: true };
  }
  const min = values.reduce((one, other) => Math.min(one, other), Infinity);
  const max = values.reduce((one, other) => Math.max(one, other), -Infinity);
  if (isEvenlySpaced || min <= 0 || max <= 1000 * min) {
    return { ticks: values.every(Number.isInteger) ? { precision: 0 } : {} };
  }
  const afterBuildTicks = (scale) => {
    scale.ticks = scale.ticks.filter(({ value }) => value.toExponential(3).startsWith("1.000"));
  };
  return { type: "logarithmic", afterBuildTicks };
}

/** Keeps the lowest and the highest point of each stretch, so that no peak is lost. */
function decimate(points) {
  const stretch = Math.ceil((2 * points.length) / MAX_POINTS);
  if (stretch <= 2) {
    return points;
  }
  const kept = [];
  for (let first = 0; first < points.length; first += stretch) {
    const byHeight = points.slice(first, first + stretch).sort((one, other) => one.y - other.y);
    kept.push(...[byHeight[0], byHeight.at(-1)].sort((one, other) => one.x - other.x));
  }
  return kept;
}

/** `series` holds {label, points}. Points are joined only where x rises all the way. */
export function linePlot({ xName, yName, series }, signal) {
  const datasets = series.map(({ label, points }, index) => {
    const known = points.filter(({ y }) => Number.isFinite(y));
    const showLine = known.every(({ x }, i) => typeof x === "number" && (i === 0 || x > known[i - 1].x));
    const pointRadius = showLine && known.length > MAX_MARKED_POINTS ? 0 : 3;
    return {
      ...datasetOf(label, showLine ? decimate(known) : known, index),
      showLine,
      pointRadius,
      pointHitRadius: 6,
    };
  });
  const all = datasets.flatMap((dataset) => dataset.data);
  const isEvenlySpaced = series[0].points.length > MAX_MARKED_POINTS;
  const scales = {
    x: axis(xName, {
      bounds: isEvenlySpaced ? "data" : "ticks",
      ...scaleFor(
        all.map(({ x }) => x),
        { isEvenlySpaced },
      ),
    }),
    y: axis(yName, scaleFor(all.map(({ y }) => y))),
  };
  const tooltip = { callbacks: { label: ({ raw }) => `${xName} ${raw.x}: ${raw.y}` } };
  return mount(`${yName} against ${xName}`, { datasets, scales, tooltip }, signal).node;
}

/** The last two minutes. `add` takes the present [label, value] of each series. */
export function livePlot(description, yScale, signal) {
  const scales = {
    x: axis("seconds ago", { min: 0, max: LIVE_SECONDS, reverse: true }),
    y: axis(null, { min: 0, ticks: { precision: 0 }, ...yScale }),
  };
  const { node, chart } = mount(description, { datasets: [], scales }, signal);
  node.classList.add("low");
  const histories = new Map();
  function add(values) {
    const now = performance.now() / 1e3;
    chart.data.datasets = values.map(([label, y], index) => {
      const recent = (histories.get(label) ?? []).filter(({ time }) => now - time < LIVE_SECONDS);
      histories.set(label, [...recent, { time: now, y }]);
      const points = histories.get(label).map((point) => ({ x: now - point.time, y: point.y }));
      return { ...datasetOf(label, points, index), clip: 2 };
    });
    chart.update();
  }
  return { node, add };
}

/** A canvas with a pixel for each level from 0 to 1, the first row lowest. NaN is left clear. */
function paintLevels(rows) {
  const canvas = element("canvas", { width: rows[0].length, height: rows.length });
  const image = new ImageData(canvas.width, canvas.height);
  rows.forEach((row, y) => {
    row.forEach((level, x) => {
      if (!Number.isNaN(level)) {
        const place = level * (HEAT.length - 1);
        const stop = Math.min(Math.floor(place), HEAT.length - 2);
        const rgb = HEAT[stop].map((low, channel) => low + (place - stop) * (HEAT[stop + 1][channel] - low));
        image.data.set([...rgb, 255], 4 * ((canvas.height - 1 - y) * canvas.width + x));
      }
    });
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function cellAxis(name, count) {
  const step = Math.ceil(count / 11);
  const afterBuildTicks = (scale) => {
    scale.ticks = Array.from({ length: Math.ceil(count / step) }, (_, i) => ({ value: i * step }));
  };
  return axis(name, { min: -0.5, max: count - 0.5, grid: { display: false }, afterBuildTicks });
}

/** rows[y][x], on a logarithmic scale of colours. Cells of 0 are left clear. */
export function heatMap({ xName, yName, unit, rows }, signal) {
  const filled = rows.flatMap((row) => [...row].filter((value) => value > 0));
  const max = filled.reduce((one, other) => Math.max(one, other), filled[0] ?? 1);
  const min = Math.max(
    max * 1e-6,
    filled.reduce((one, other) => Math.min(one, other), max),
  );
  const levelOf = (value) =>
    value > 0 ? Math.max(0, Math.log(value / min) / (Math.log(max / min) || 1)) : NaN;
  const cells = paintLevels(rows.map((row) => row.map(levelOf)));
  const beforeDatasetsDraw = ({ ctx, chartArea }) => {
    ctx.imageSmoothingEnabled = false;
    ctx.drawImage(cells, chartArea.left, chartArea.top, chartArea.width, chartArea.height);
  };

  // Invisible points give a small map its tooltips.
  const isSmall = rows.length * rows[0].length <= MAX_POINTS;
  const points = isSmall ? rows.flatMap((row, y) => [...row].map((value, x) => ({ x, y, value }))) : [];
  const { node } = mount(
    `${unit} by ${xName} and ${yName}`,
    {
      datasets: [{ data: points, pointRadius: 0, pointHitRadius: 4 }],
      scales: { x: cellAxis(xName, rows[0].length), y: cellAxis(yName, rows.length) },
      tooltip: { callbacks: { label: ({ raw }) => `(${raw.x}, ${raw.y}): ${asNumber(raw.value)} ${unit}` } },
      plugins: [{ id: "cells", beforeDatasetsDraw }],
    },
    signal,
  );
  node.classList.add("square");
  const ramp = paintLevels([Array.from({ length: 64 }, (_, step) => step / 63)]);
  ramp.className = "ramp";
  return [
    node,
    element("p", { class: "choice quiet" }, asNumber(min), ramp, `${asNumber(max)} ${unit}, logarithmic`),
  ];
}
