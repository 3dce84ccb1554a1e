// The key to a picture's colours.

import { contextOf, element } from "../base/dom.js";

/** @param {ArrayLike<number>[]} colours Each is red, green and blue. */
export function colourStrip(colours) {
  const canvas = element("canvas", { class: "ramp", width: colours.length, height: 1 });
  const bytes = Uint8ClampedArray.from(colours.flatMap((colour) => [colour[0], colour[1], colour[2], 255]));
  contextOf(canvas).putImageData(new ImageData(bytes, colours.length), 0, 0);
  return canvas;
}

/** @param {ArrayLike<number>[]} colours @param {string[]} labels Evenly spread, from one end to the other. */
export function colourScale(colours, labels) {
  const marks = labels.map((label) => element("span", {}, label));
  return element("div", { class: "scale" }, colourStrip(colours), element("div", { class: "marks" }, marks));
}
