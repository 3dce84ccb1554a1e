// The choices of what a sweep's plot shows.

import { actions, element, fill, labelled, picker, quiet } from "../base/dom.js";
import { renewable } from "../base/lifetimes.js";
import { keep, recall } from "../base/memory.js";
import { here } from "../base/place.js";
import { otherAxes, plotOf, REPEATS } from "./sweepcurves.js";

/** @import { Axis, Child, Choice } from "./sweepcurves.js" */

const MAX_CURVES = 200;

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
  const sizes = axes.map((axis) => (REPEATS.includes(axis.key) ? 0 : axis.labels.size));
  const across = sizes.indexOf(Math.max(...sizes));
  return {
    shown: measured.find(isTelling) ?? measured[0],
    across,
    held: axes.map(() => -1),
    isAveraged: true,
  };
}

/** @param {Child[]} children @param {Axis[]} axes @param {string[]} measured @param {AbortSignal} signal */
export function sweepPlot(children, axes, measured, signal) {
  const memoryName = here("sweep plot");

  /** @type {Choice} */
  let choice = recall(memoryName) ?? firstChoice(children, axes, measured);
  const place = element("div");
  const holders = actions();
  const isReplicated = axes.some((axis) => axis.key === "replicate");
  const averages = element("input", { type: "checkbox", checked: choice.isAveraged });
  const averaging = labelled(averages, "Means ± standard errors");
  averages.addEventListener("change", () => choose({ isAveraged: averages.checked }));
  const nextDrawing = renewable(signal);

  /** @param {Partial<Choice>} changes */
  function choose(changes) {
    choice = { ...choice, ...changes };
    keep(memoryName, choice);
    const held = heldEnough(axes, choice);
    const isLimited = held.some((value, index) => value !== choice.held[index]);
    const canAverage = isReplicated && axes[choice.across].key !== "replicate";
    averaging.hidden = !canAverage;
    for (const control of holders.querySelectorAll("select")) {
      control.selectedIndex = held[Number(control.name)] + 1;
    }
    fill(
      place,
      isLimited &&
        quiet(`All values would make over ${MAX_CURVES} curves, so some keys are shown one value at a time.`),
      plotOf(children, axes, { ...choice, held, isAveraged: canAverage && choice.isAveraged }, nextDrawing()),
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
  return [actions(labelled("Show", shown), labelled("against", across), holders, averaging), place];
}
