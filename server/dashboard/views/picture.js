// A picture with its zoom, its colour scale, and the value under the pointer.

import { actions, contextOf, element, fill, quiet } from "../base/dom.js";
import { asNumber, digitsFor } from "../base/units.js";
import { colourScale, colourStrip } from "./colourscale.js";
import { readPng } from "./formats.js";
import { zoomable } from "./zoom.js";

/** @typedef {HTMLImageElement | HTMLCanvasElement} Picture */
/** @typedef {import("./formats.js").Colouring & {width: number, height: number}} Described */

/**
 * With as many digits as a shade is worth.
 * @param {Legend} legend
 * @param {number} shade
 */
function valueOfShade({ range: [lowest, highest], last_shade: last }, shade) {
  const value = lowest * (1 - shade / last) + highest * (shade / last);
  const step = highest / last - lowest / last;
  const isNearZero = shade > 0 && shade < last && Math.abs(value) < step / 2;
  return isNearZero ? "0" : asNumber(value, Math.max(3, digitsFor(value, value, step)));
}

/** @param {Legend} legend @param {Uint8Array[]} palette */
function keyOf(legend, palette) {
  const { quantity, range, last_shade: last } = legend;
  if (range[0] === range[1]) {
    return quiet(`${quantity} is ${range[0]} everywhere.`);
  }
  const labels = [0, last / 2, last].map((shade) => valueOfShade(legend, shade));
  const beyond = palette.slice(last + 1);
  return [
    colourScale(palette.slice(0, last + 1), labels),
    beyond.length > 0 && element("p", { class: "choice quiet swatch" }, colourStrip(beyond), "no value"),
  ];
}

/**
 * The palette's nearest colour, since a browser may blur what a canvas gives back.
 * @param {Uint8Array[]} palette
 * @param {ArrayLike<number>} colour
 */
function shadeOf(palette, colour) {
  const distances = palette.map((other) => Math.hypot(...[0, 1, 2].map((k) => other[k] - colour[k])));
  return distances.indexOf(Math.min(...distances));
}

/**
 * Names the quantity, and gives its value at the pointer.
 * @param {Picture} picture
 * @param {Described} described
 * @param {Legend} legend
 */
function readout(picture, { width, height, palette }, legend) {
  const line = element("p", { class: "readout" }, legend.quantity);
  const probe = contextOf(element("canvas", { width: 1, height: 1 }));

  /** @param {MouseEvent} event */
  function show({ clientX, clientY }) {
    const box = picture.getBoundingClientRect();
    const x = Math.max(0, Math.min(Math.floor(((clientX - box.left) / box.width) * width), width - 1));
    const y = Math.max(0, Math.min(Math.floor(((clientY - box.top) / box.height) * height), height - 1));
    probe.drawImage(picture, x, y, 1, 1, 0, 0, 1, 1);
    const shade = shadeOf(palette, probe.getImageData(0, 0, 1, 1).data);
    fill(
      line,
      legend.quantity,
      shade > legend.last_shade ? " has no value" : ` ≈ ${valueOfShade(legend, shade)}`,
    );
  }

  /** @type {HTMLElement} */
  const target = picture;
  target.addEventListener("pointermove", show);
  target.addEventListener("click", show);
  target.addEventListener("mouseleave", () => fill(line, legend.quantity));
  return line;
}

/** @param {Picture} picture @param {Described} described @param {AbortSignal} signal */
export function framed(picture, described, signal) {
  const { width, height, legend, palette } = described;
  const { frame, buttons } = zoomable(picture, { width, height, foreground: legend?.foreground }, signal);
  if (legend === null) {
    frame.style.maxWidth = `${width}px`; // a plot, which gains nothing from being enlarged
    frame.classList.toggle("panorama", width > 2 * height);
  }
  return [
    frame,
    legend !== null && [readout(picture, described, legend), keyOf(legend, palette)],
    actions(buttons),
  ];
}

/** @type {View} */
export async function pictureView({ blob, name }, signal) {
  const src = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  const picture = element("img", { class: "picture", src, alt: `The job's ${name}` });
  await new Promise((resolve, reject) => {
    picture.onload = resolve;
    picture.onerror = () => reject(new Error("The browser cannot show this picture."));
  });
  const size = { width: picture.naturalWidth, height: picture.naturalHeight };
  return framed(picture, { ...size, ...readPng(await blob.arrayBuffer()) }, signal);
}
