// A sweep's results against one swept key, with a curve for each combination of the others.

import { asText } from "../base/labels.js";
import { asCount, asNumber } from "../base/units.js";
import { groupBy } from "../base/values.js";
import { linePlot } from "./lineplot.js";

/** The keys whose values are only other random numbers, and so make no curves. */
export const REPEATS = ["seed", "replicate"];

/** @typedef {{id: number, state: string, swept: Json[], results: Map<string, Json>}} Child */
/**
 * `labels` goes from each value's text to its short label.
 * @typedef {{column: string, key: string, isNumeric: boolean, labels: Map<string, string>}} Axis
 */

/**
 * `held` has, for each axis, the place of its one value that is shown, or -1 for all.
 * @typedef {{shown: string, across: number, held: number[], isAveraged: boolean}} Choice
 */

/** @param {Child} child @param {Axis[]} axes @param {number} index */
function labelOf(child, axes, index) {
  return String(axes[index].labels.get(asText(child.swept[index])));
}

/** @param {Child} child @param {Axis[]} axes @param {number[]} indices */
function valuesOf(child, axes, indices) {
  return indices.map((index) => `${axes[index].key} = ${labelOf(child, axes, index)}`);
}

/**
 * The axes that make curves differ, unless they are held.
 * @param {Axis[]} axes
 * @param {number} across
 */
export function otherAxes(axes, across) {
  return [...axes.keys()].filter((index) => index !== across && !REPEATS.includes(axes[index].key));
}

/**
 * A mean has the `count` of its values, and the `id` of the first.
 * @typedef {{x: number, y: number, id: number, count?: number, error?: number}} Point
 */

/** @param {number[]} numbers */
function sumOf(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

/**
 * The mean at each x and its standard error, as in summary.csv.
 * @param {Point[]} points
 * @returns {Point[]}
 */
function meansOf(points) {
  const known = points.filter(({ y }) => Number.isFinite(y));
  return [...groupBy(known, ({ x }) => String(x)).values()].map((replicates) => {
    const count = replicates.length;
    const mean = sumOf(replicates.map(({ y }) => y)) / count;
    const variance = sumOf(replicates.map(({ y }) => (y - mean) ** 2)) / (count - 1);
    return { ...replicates[0], y: mean, count, error: count > 1 ? Math.sqrt(variance / count) : undefined };
  });
}

/** @param {Point} point @param {string} name */
function headline({ id, y, count, error }, name) {
  if (count === undefined) {
    return `Job ${id}: ${name} = ${y}`;
  }
  const spread = error === undefined ? "" : ` ± ${asNumber(error, 3)}`;
  return `Mean of ${asCount(count, "job")}: ${name} = ${asNumber(y)}${spread}`;
}

/** @param {Child[]} children @param {Axis[]} axes @param {Choice} choice @param {AbortSignal} signal */
export function plotOf(children, axes, { shown, across, held, isAveraged }, signal) {
  const labels = axes.map((axis) => [...axis.labels.values()]);
  const others = otherAxes(axes, across);
  const free = others.filter((index) => held[index] < 0);
  const chosen = children.filter((child) =>
    others.every((index) => held[index] < 0 || labelOf(child, axes, index) === labels[index][held[index]]),
  );
  const { key: xName, isNumeric } = axes[across];
  const places = new Map(labels[across].map((label, place) => [label, place]));

  /** @param {Child} child */
  const pointOf = (child) => ({
    x: Number(isNumeric ? child.swept[across] : places.get(labelOf(child, axes, across))),
    y: Number(child.results.get(shown) ?? NaN),
    id: child.id,
  });

  const byId = new Map(chosen.map((child) => [child.id, child]));
  const named = [...axes.keys()].filter((index) => !isAveraged || !REPEATS.includes(axes[index].key));

  /** @param {Point} point */
  const describe = (point) => [
    headline(point, shown),
    ...valuesOf(/** @type {Child} */ (byId.get(point.id)), axes, named),
  ];

  /** @param {Point} point */
  const open = ({ id }) => isAveraged || location.assign(`#/jobs/${id}`);

  const curves = groupBy(chosen, (child) => valuesOf(child, axes, free).join(", "));
  const series = [...curves].map(([label, members]) => {
    const points = members.map(pointOf).sort((one, other) => one.x - other.x);
    return { label, points: isAveraged ? meansOf(points) : points };
  });
  const categories = isNumeric ? undefined : labels[across];
  const isUnordered = !isNumeric || REPEATS.includes(xName);
  return linePlot({ xName, yName: shown, series, categories, isUnordered, describe, open }, signal);
}
