// A sweep's results against one swept key, with a curve for each combination of the others but the seed.

import { actions, element, fill, labelled, picker, quiet } from "../base/dom.js";
import { asText } from "../base/labels.js";
import { renewable } from "../base/lifetimes.js";
import { keep, recall } from "../base/memory.js";
import { here } from "../base/place.js";
import { groupBy } from "../base/values.js";
import { linePlot } from "./lineplot.js";

const SEED = "seed";
const MAX_CURVES = 200;

/** @typedef {{id: number, state: string, swept: Json[], results: Map<string, Json>}} Child */
/**
 * `labels` goes from each value's text to its short label.
 * @typedef {{key: string, isNumeric: boolean, labels: Map<string, string>}} Axis
 */

/**
 * `held` has, for each axis, the place of its one value that is shown, or -1 for all.
 * @typedef {{shown: string, across: number, held: number[]}} Choice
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
function otherAxes(axes, across) {
  return [...axes.keys()].filter((index) => index !== across && axes[index].key !== SEED);
}

/**
 * Holds further axes at their first value, until the curves are few enough to draw.
 * @param {Axis[]} axes
 * @param {Choice} choice
 */
function heldEnough(axes, { across, held }) {
  const result = [...held];
  let curves = 1;
  for (const index of otherAxes(axes, across).filter((other) => held[other] < 0)) {
    if (curves * axes[index].labels.size > MAX_CURVES) {
      result[index] = 0;
    } else {
      curves *= axes[index].labels.size;
    }
  }
  return result;
}

/** @param {Child[]} children @param {Axis[]} axes @param {Choice} choice @param {AbortSignal} signal */
function plotOf(children, axes, { shown, across, held }, signal) {
  const labels = axes.map((axis) => [...axis.labels.values()]);
  const others = otherAxes(axes, across);
  const free = others.filter((index) => held[index] < 0);
  const chosen = children.filter((child) =>
    others.every((index) => held[index] < 0 || labelOf(child, axes, index) === labels[index][held[index]]),
  );
  const { key: xName, isNumeric } = axes[across];
  const places = new Map(labels[across].map((label, place) => [label, place]));
  const byId = new Map(chosen.map((child) => [child.id, child]));

  /** @param {Child} child */
  const pointOf = (child) => ({
    x: Number(isNumeric ? child.swept[across] : places.get(labelOf(child, axes, across))),
    y: Number(child.results.get(shown) ?? NaN),
    id: child.id,
  });

  /** @param {{id: number, y: number}} point */
  const describe = ({ id, y }) => {
    const swept = valuesOf(/** @type {Child} */ (byId.get(id)), axes, [...axes.keys()]);
    return [`Job ${id}: ${shown} = ${y}`, ...swept];
  };

  /** @param {{id: number}} point */
  const open = ({ id }) => location.assign(`#/jobs/${id}`);

  const curves = groupBy(chosen, (child) => valuesOf(child, axes, free).join(", "));
  const series = [...curves].map(([label, members]) => ({
    label,
    points: members.map(pointOf).sort((one, other) => one.x - other.x),
  }));
  const categories = isNumeric ? undefined : labels[across];
  return linePlot({ xName, yName: shown, series, categories, describe, open }, signal);
}

/**
 * The first result that varies and is not just a swept key again, against the key with the most values.
 * @param {Child[]} children
 * @param {Axis[]} axes
 * @param {string[]} measured
 * @returns {Choice}
 */
function firstChoice(children, axes, measured) {
  /** @param {string} key */
  const isTelling = (key) =>
    axes.every((axis) => axis.key !== key) &&
    children.some((child) => child.results.get(key) !== children[0].results.get(key));
  const sizes = axes.map((axis) => (axis.key === SEED ? 0 : axis.labels.size));
  const across = sizes.indexOf(Math.max(...sizes));
  return { shown: measured.find(isTelling) ?? measured[0], across, held: axes.map(() => -1) };
}

/** @param {Child[]} children @param {Axis[]} axes @param {string[]} measured @param {AbortSignal} signal */
export function sweepPlot(children, axes, measured, signal) {
  const memoryName = here("sweep plot");

  /** @type {Choice} */
  let choice = recall(memoryName) ?? firstChoice(children, axes, measured);
  const place = element("div");
  const holders = actions();
  const nextDrawing = renewable(signal);

  /** @param {Partial<Choice>} changes */
  function choose(changes) {
    choice = { ...choice, ...changes };
    keep(memoryName, choice);
    const held = heldEnough(axes, choice);
    const isLimited = held.some((value, index) => value !== choice.held[index]);
    for (const control of holders.querySelectorAll("select")) {
      control.selectedIndex = held[Number(control.name)] + 1;
    }
    fill(
      place,
      isLimited &&
        quiet(`All values would make over ${MAX_CURVES} curves, so some keys are shown one value at a time.`),
      plotOf(children, axes, { ...choice, held }, nextDrawing()),
    );
  }

  /** @param {number} index */
  function holderOf(index) {
    const hold = () => choose({ held: choice.held.with(index, control.selectedIndex - 1) });
    const control = picker(["all", ...axes[index].labels.values()], hold);
    control.name = String(index);
    return labelled(axes[index].key, control);
  }

  function chooseAcross() {
    fill(holders, otherAxes(axes, across.selectedIndex).map(holderOf));
    choose({ across: across.selectedIndex });
  }

  const shown = picker(measured, () => choose({ shown: shown.value }));
  const across = picker(
    axes.map((axis) => axis.key),
    chooseAcross,
  );
  shown.value = choice.shown;
  across.selectedIndex = choice.across;
  chooseAcross();
  return [actions(labelled("Show", shown), labelled("against", across), holders), place];
}
