// A frequency spectrum in dadi's format: a curve for one deme, and a heat map for a pair.

import { heatMap, linePlot } from "./charts.js";
import { element, fill, picker, quiet } from "./dom.js";

function readSpectrum(text) {
  const [header, values, mask] = text.split("\n");
  const masked = mask.split(" ");
  return {
    shape: header
      .match(/^[\d ]+/)[0]
      .trim()
      .split(" ")
      .map(Number),
    demes: [...header.matchAll(/"([^"]*)"/g)].map((match) => match[1]),
    sites: values.split(" ").map((value, cell) => (masked[cell] === "1" ? null : Number(value))),
  };
}

/** Sums over all axes but two. Gives rows along the second, of cells along the first. */
function pairOf({ shape, sites }, across, upward) {
  const copiesAt = (axis) => {
    const stride = shape.slice(axis + 1).reduce((product, length) => product * length, 1);
    return (cell) => Math.floor(cell / stride) % shape[axis];
  };
  const [xOf, yOf] = [copiesAt(across), copiesAt(upward)];
  const rows = Array.from({ length: shape[upward] }, () => new Float64Array(shape[across]));
  sites.forEach((count, cell) => {
    rows[yOf(cell)][xOf(cell)] += count ?? 0;
  });
  return rows;
}

function pairView(spectrum, signal) {
  const { demes } = spectrum;
  const pairs = demes.flatMap((_, first) => demes.map((_, second) => [first, second]).slice(first + 1));
  const place = element("div");
  let drawing = new AbortController();
  signal.addEventListener("abort", () => drawing.abort());

  function draw() {
    drawing.abort();
    drawing = new AbortController();
    const [across, upward] = pairs[chosen.control.selectedIndex];
    const names = { xName: `copies in ${demes[across]}`, yName: `copies in ${demes[upward]}`, unit: "sites" };
    fill(place, heatMap({ ...names, rows: pairOf(spectrum, across, upward) }, drawing.signal));
  }

  const chosen = picker(
    "Demes",
    pairs.map((pair) => pair.map((deme) => demes[deme]).join(" and ")),
    draw,
  );
  draw();
  return [
    pairs.length > 1 && element("div", { class: "actions" }, chosen.node, quiet("summed over the others")),
    place,
  ];
}

export async function spectrumView(response, _file, signal) {
  const spectrum = readSpectrum(await response.text());
  if (spectrum.shape.length > 1) {
    return pairView(spectrum, signal);
  }
  const points = spectrum.sites.map((y, x) => ({ x, y })).filter(({ y }) => y !== null);
  return linePlot(
    { xName: "copies in the sample", yName: "sites", series: [{ label: "sites", points }] },
    signal,
  );
}
