// A CSV file as a table, and also as curves where its first column is something that the others follow.

import { actions, element, fill, folded, labelled, picker } from "../base/dom.js";
import { renewable } from "../base/lifetimes.js";
import { keep, recall } from "../base/memory.js";
import { here } from "../base/place.js";
import { groupBy } from "../base/values.js";
import { linePlot } from "./lineplot.js";
import { pagedTable } from "./table.js";

/** RFC 4180: a quoted or a plain field, and what ends it. */
const FIELD = /(?:"([^"]*(?:""[^"]*)*)"|([^",\r\n]*))(,|\r?\n)/gy;

/**
 * A last line with no end is left out, since only a part of the file may have been read.
 * @param {string} text
 */
function readRows(text) {
  const rows = [];
  let row = [];
  for (const [, quoted, plain, ending] of text.matchAll(FIELD)) {
    row.push(plain ?? quoted.replaceAll('""', '"'));
    if (ending !== ",") {
      rows.push(row);
      row = [];
    }
  }
  return rows;
}

/** @typedef {{name: string, values: number[]}} Column */

/**
 * Null if any cell is other text. An empty one is NaN.
 * @param {string[][]} rows
 * @param {number} index
 */
function numbersOf(rows, index) {
  const values = rows.map((row) => (row[index] === "" ? NaN : Number(row[index])));
  const isNumeric = values.every(
    (value, i) => !Number.isNaN(value) || /^(-?(nan|inf))?$/.test(rows[i][index]),
  );
  return isNumeric ? values : null;
}

/**
 * Whether it is a straight line, as the time is against the step.
 * @param {number[]} ys
 * @param {number[]} xs
 */
function isStraight(ys, xs) {
  const rise = ys[ys.length - 1] - ys[0];
  const slope = rise / (xs[xs.length - 1] - xs[0]);
  return ys.every((y, i) => Math.abs(y - ys[0] - slope * (xs[i] - xs[0])) <= 1e-9 * Math.abs(rise));
}

/**
 * Columns such as u.min and u.max share a plot.
 * @param {Column} x
 * @param {Column[]} columns
 * @param {string} name
 * @param {AbortSignal} signal
 */
function curves(x, columns, name, signal) {
  const groups = [...groupBy(columns, (column) => column.name.replace(/\.[^.]*$/, ""))];
  const place = element("div");
  const nextDrawing = renewable(signal);
  const memoryName = here(`curves ${name}`);

  function draw() {
    keep(memoryName, shown.selectedIndex);
    const [yName, group] = groups[shown.selectedIndex];
    const series = group.map(({ name, values }) => ({
      label: name,
      points: values.map((y, i) => ({ x: x.values[i], y })),
    }));
    fill(place, linePlot({ xName: x.name, yName, series }, nextDrawing()));
  }

  const shown = picker(
    groups.map(([yName]) => yName),
    draw,
  );
  const telling = groups.findIndex(([, group]) => group.some(({ values }) => !isStraight(values, x.values)));
  shown.selectedIndex = recall(memoryName) ?? Math.max(0, telling);
  draw();
  return [groups.length > 1 && actions(labelled("Show", shown)), place];
}

/** @param {{blob: Blob, name: string}} file */
async function readTable({ blob, name }) {
  const all = readRows(await blob.text());
  const [headings = [], rows] = [all[0], all.slice(1)];
  const table = pagedTable({
    name,
    headings,
    count: rows.length,
    valueAt: (row, column) => rows[row][column],
  });
  return { headings, rows, table };
}

/** @type {View} */
export async function tableView(file) {
  return (await readTable(file)).table;
}

/** @type {View} */
export async function csvView(file, signal) {
  const { headings, rows, table } = await readTable(file);

  // Seeds may rise, but nothing follows them.
  const xs = headings[0] === "seed" ? null : numbersOf(rows, 0);
  if (xs === null || xs.length < 2 || !xs.every((x, i) => i === 0 || x > xs[i - 1])) {
    return table;
  }
  const columns = headings.flatMap((heading, index) => {
    const values = index > 0 ? numbersOf(rows, index) : null;
    return values === null ? [] : [{ name: heading, values }];
  });
  if (columns.length === 0) {
    return table;
  }
  return [curves({ name: headings[0], values: xs }, columns, file.name, signal), folded("As a table", table)];
}
