// A table of counts as colours.

import { contextOf, element, quiet } from "../base/dom.js";
import { asNumber } from "../base/units.js";
import { extremesOf } from "../base/values.js";
import { axis, countingScale, mount } from "./chart.js";
import { colourScale } from "./colourscale.js";

const HEAT = [
  [40, 20, 90],
  [45, 100, 145],
  [30, 160, 135],
  [130, 210, 75],
  [250, 230, 40],
];
const MAX_TOOLTIPS = 4000;
const MAX_TICKS = 11;
const SCALE_STEPS = 64;

/** @param {number} level From 0 to 1. */
function heatOf(level) {
  const place = level * (HEAT.length - 1);
  const stop = Math.min(Math.floor(place), HEAT.length - 2);
  return HEAT[stop].map((low, channel) => low + (place - stop) * (HEAT[stop + 1][channel] - low));
}

/**
 * A canvas with a pixel for each level, the first row lowest. NaN is left clear.
 * @param {Float64Array[]} rows
 */
function paintLevels(rows) {
  const canvas = element("canvas", { width: rows[0].length, height: rows.length });
  const image = new ImageData(canvas.width, canvas.height);
  rows.forEach((row, y) => {
    row.forEach((level, x) => {
      if (!Number.isNaN(level)) {
        image.data.set([...heatOf(level), 255], 4 * ((canvas.height - 1 - y) * canvas.width + x));
      }
    });
  });
  contextOf(canvas).putImageData(image, 0, 0);
  return canvas;
}

/** @param {string} name @param {number} count */
function cellAxis(name, count) {
  return axis(name, { ...countingScale(count, MAX_TICKS), grid: { display: false } });
}

/**
 * rows[y][x], on a logarithmic scale of colours. Cells of 0 are left clear.
 * @param {{xName: string, yName: string, unit: string, rows: Float64Array[]}} map
 * @param {AbortSignal} signal
 */
export function heatMap({ xName, yName, unit, rows }, signal) {
  const filled = rows.flatMap((row) => [...row].filter((value) => value > 0));
  const { min: least, max } = extremesOf(filled.length > 0 ? filled : [1]);
  const min = Math.max(max * 1e-6, least);

  /** @param {number} value */
  const levelOf = (value) =>
    value > 0 ? Math.max(0, Math.log(value / min) / (Math.log(max / min) || 1)) : NaN;
  const cells = paintLevels(rows.map((row) => row.map(levelOf)));

  /** @param {ChartJs} chart */
  const beforeDatasetsDraw = ({ ctx, chartArea }) => {
    ctx.imageSmoothingEnabled = false;
    ctx.drawImage(cells, chartArea.left, chartArea.top, chartArea.width, chartArea.height);
  };

  // Invisible points give a small map its tooltips.
  const isSmall = rows.length * rows[0].length <= MAX_TOOLTIPS;
  const points = isSmall ? rows.flatMap((row, y) => [...row].map((value, x) => ({ x, y, value }))) : [];

  /** @param {ChartJs} item */
  const label = ({ raw }) => `(${raw.x}, ${raw.y}): ${asNumber(raw.value)} ${unit}`;
  const { node } = mount(
    `${unit} by ${xName} and ${yName}`,
    {
      datasets: [{ data: points, pointRadius: 0, pointHitRadius: 4 }],
      scales: { x: cellAxis(xName, rows[0].length), y: cellAxis(yName, rows.length) },
      tooltip: { callbacks: { label } },
      plugins: [{ id: "cells", beforeDatasetsDraw }],
    },
    signal,
  );
  node.classList.add("square");
  const colours = Array.from({ length: SCALE_STEPS }, (_, step) => heatOf(step / (SCALE_STEPS - 1)));
  const labels = [min, Math.sqrt(min * max), max].map((value) => asNumber(value, 3));
  return [node, colourScale(colours, labels), quiet(`${unit}, on a logarithmic scale`)];
}
