// A frequency spectrum in dadi's format: a curve for one deme, and a heat map for a pair.

import { actions, element, fill, labelled, picker, quiet } from "../base/dom.js";
import { renewable } from "../base/lifetimes.js";
import { heatMap } from "./heatmap.js";
import { linePlot } from "./lineplot.js";

/**
 * Masked cells are NaN.
 * @typedef {{shape: number[], demes: string[], sites: number[]}} Spectrum
 */

/** @param {string} text @returns {Spectrum} */
function readSpectrum(text) {
  const [header, values, mask] = text.split("\n");
  const masked = mask.split(" ");
  const [sides] = header.split(/ (?:un)?folded/);
  return {
    shape: sides.split(" ").map(Number),
    demes: [...header.matchAll(/"([^"]*)"/g)].map((match) => match[1]),
    sites: values.split(" ").map((value, cell) => (masked[cell] === "1" ? NaN : Number(value))),
  };
}

/**
 * Sums over all axes but two. Gives rows along the second, of cells along the first.
 * @param {Spectrum} spectrum
 * @param {number} across
 * @param {number} upward
 */
function pairOf({ shape, sites }, across, upward) {
  /** @param {number} axis */
  const copiesAt = (axis) => {
    const stride = shape.slice(axis + 1).reduce((product, length) => product * length, 1);
    return (/** @type {number} */ cell) => Math.floor(cell / stride) % shape[axis];
  };
  const [xOf, yOf] = [copiesAt(across), copiesAt(upward)];
  const rows = Array.from({ length: shape[upward] }, () => new Float64Array(shape[across]));
  sites.forEach((count, cell) => {
    rows[yOf(cell)][xOf(cell)] += count || 0;
  });
  return rows;
}

/** @param {Spectrum} spectrum @param {AbortSignal} signal */
function pairView(spectrum, signal) {
  const { demes } = spectrum;
  const pairs = demes.flatMap((_, first) => demes.map((_, second) => [first, second]).slice(first + 1));
  const place = element("div");
  const nextDrawing = renewable(signal);

  function draw() {
    const [upward, across] = pairs[chosen.selectedIndex]; // as dadi draws them
    const names = { xName: `copies in ${demes[across]}`, yName: `copies in ${demes[upward]}`, unit: "sites" };
    fill(place, heatMap({ ...names, rows: pairOf(spectrum, across, upward) }, nextDrawing()));
  }

  const chosen = picker(
    pairs.map((pair) => pair.map((deme) => demes[deme]).join(" and ")),
    draw,
  );
  draw();
  return [pairs.length > 1 && actions(labelled("Demes", chosen), quiet("summed over the others")), place];
}

/** @type {View} */
export async function spectrumView({ blob }, signal) {
  const spectrum = readSpectrum(await blob.text());
  if (spectrum.shape.length > 1) {
    return pairView(spectrum, signal);
  }
  const series = [{ label: "sites", points: spectrum.sites.map((y, x) => ({ x, y })) }];
  return linePlot({ xName: "copies in the sample", yName: "sites", series }, signal);
}
