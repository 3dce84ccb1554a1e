// A sweep's results.jsonl: a plot of any result against any swept key, and a table of them all.

import { jobLink, quiet, warning } from "../base/dom.js";
import { parseJson } from "../base/json.js";
import { asText, shortLabels } from "../base/labels.js";
import { leavesOf } from "../base/values.js";
import { sweepPlot } from "./sweepplot.js";
import { pagedTable } from "./table.js";

const MAX_LIST_ITEMS = 1000;
const MAX_COLUMNS = 200;
const SWEPT = "spec.";

/** @import { Axis, Child } from "./sweepcurves.js" */

/**
 * A list's items get keys of their own, such as probes.0, after all the others.
 * @param {JsonObject} result
 */
function resultsOf(result) {
  const leaves = leavesOf(result);
  const items = leaves.flatMap(([key, value]) =>
    Array.isArray(value) && value.length <= MAX_LIST_ITEMS
      ? value.map((item, i) => /** @type {const} */ ([`${key}.${i}`, item]))
      : [],
  );
  return new Map([...leaves.filter(([, value]) => !Array.isArray(value)), ...items]);
}

/**
 * Where a swept key is not a number in every child, its values are labelled in the order of the sweep.
 * @param {string} column
 * @param {JsonObject[]} lines
 */
function axisOf(column, lines) {
  const values = lines.map((line) => line[column]);
  const labels = shortLabels(values.map(asText));
  const key = column.startsWith(SWEPT) ? column.slice(SWEPT.length) : column;
  return { column, key, isNumeric: values.every((value) => typeof value === "number"), labels };
}

/**
 * Results can differ in their keys.
 * @param {Child[]} children
 */
function keysOf(children) {
  const keys = new Set();
  for (const child of children) {
    for (const key of child.results.keys()) {
      keys.add(key);
    }
  }
  return [...keys];
}

/** @param {Child[]} children @param {Axis[]} axes @param {string[]} keys */
function tableOf(children, axes, keys) {
  /** @type {[heading: string, valueOf: (child: Child) => Json][]} */
  const columns = [
    ["job", (child) => child.id],
    ["state", (child) => child.state],
  ];
  axes.forEach((axis, i) => {
    columns.push([axis.column, (child) => axis.labels.get(asText(child.swept[i])) ?? null]);
  });
  for (const key of keys.slice(0, MAX_COLUMNS)) {
    columns.push([key, (child) => child.results.get(key) ?? null]);
  }
  const table = pagedTable({
    name: "sweep",
    headings: columns.map(([heading]) => heading),
    count: children.length,
    valueAt: (row, column) => columns[column][1](children[row]),
    formats: [jobLink],
  });
  return [
    table,
    keys.length > MAX_COLUMNS && quiet(`These are the first ${MAX_COLUMNS} of ${keys.length} results.`),
  ];
}

/** @type {View} */
export async function sweepView({ blob }, signal) {
  const lines = (await blob.text()).trimEnd().split("\n").map(parseJson);
  const sweptKeys = Object.keys(lines[0]).filter((key) => key.startsWith(SWEPT) || key === "replicate");
  const axes = sweptKeys.map((key) => axisOf(key, lines));

  /** @type {Child[]} */
  const children = lines.map((line) => ({
    id: line.id,
    state: line.state,
    swept: sweptKeys.map((key) => line[key]),
    results: resultsOf({ ...line.result, compute_ms: line.compute_ms }),
  }));
  const keys = keysOf(children);

  // A failed job can have a result too, such as a solver's last iterate.
  const done = children.filter((child) => child.state === "done");
  const omitted = children.length - done.length;
  const measured = keys.filter((key) => done.some((child) => typeof child.results.get(key) === "number"));
  return [
    omitted > 0 &&
      warning(`Not plotted: ${omitted} of ${children.length} jobs, which failed or were cancelled.`),
    measured.length > 0 && sweepPlot(done, axes, measured, signal),
    tableOf(children, axes, keys),
  ];
}
