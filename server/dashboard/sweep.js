// A sweep's results against a swept key, from its results.jsonl.

import { linePlot, MAX_SERIES } from "./charts.js";
import { element, fill, picker, quiet } from "./dom.js";
import { parseJson } from "./json.js";
import { asText, leavesOf } from "./units.js";

const SEED = "spec.seed";

/** A curve for each combination of the other keys but the seed; or, if those are too many, one cloud. */
function seriesOf(rows, xKey, yKey, sweptKeys) {
  const others = sweptKeys.filter((key) => key !== xKey && key !== SEED);
  const isNumeric = rows.every((row) => typeof row[xKey] === "number");
  const groups = new Map();
  for (const row of rows) {
    const label = others.map((key) => `${key.slice(5)} = ${asText(row[key])}`).join(", ");
    if (!groups.has(label)) {
      groups.set(label, []);
    }
    groups.get(label).push({ x: isNumeric ? row[xKey] : asText(row[xKey]), y: row[yKey] });
  }
  const series = [...groups].map(([label, points]) => ({ label, points }));
  return series.length <= MAX_SERIES
    ? series
    : [{ label: yKey, points: series.flatMap((one) => one.points) }];
}

export async function sweepView(response, _file, signal) {
  const children = (await response.text()).trimEnd().split("\n").map(parseJson);
  // A failed job can have a result too, such as a solver's last iterate.
  const rows = children
    .filter((child) => child.state === "done")
    .map(({ result, ...rest }) => ({ ...Object.fromEntries(leavesOf(result)), ...rest }));
  if (rows.length === 0) {
    return quiet("None of its jobs is done.");
  }
  const keys = Object.keys(rows[0]);
  const swept = keys.filter((key) => key.startsWith("spec."));
  const measured = keys.filter(
    (key) => key !== "id" && !swept.includes(key) && rows.some((row) => typeof row[key] === "number"),
  );
  const place = element("div");
  let drawing = new AbortController();
  signal.addEventListener("abort", () => drawing.abort());

  function draw() {
    drawing.abort();
    drawing = new AbortController();
    const [xName, yName] = [across.control.value, shown.control.value];
    fill(
      place,
      linePlot({ xName, yName, series: seriesOf(rows, `spec.${xName}`, yName, swept) }, drawing.signal),
    );
  }

  // To begin with, the first result that varies and is not just a swept key again.
  const isTelling = (key) => !swept.includes(`spec.${key}`) && rows.some((row) => row[key] !== rows[0][key]);
  const shown = picker("Show", measured, draw);
  const across = picker(
    "against",
    swept.map((key) => key.slice(5)),
    draw,
  );
  shown.control.value = measured.find(isTelling) ?? measured[0];
  across.control.selectedIndex = Math.max(
    0,
    swept.findIndex((key) => key !== SEED),
  );
  draw();
  const omitted = children.length - rows.length;
  const omission = `Not shown: ${omitted} of ${children.length} jobs, which failed or were cancelled.`;
  return [
    element("div", { class: "actions" }, shown.node, across.node),
    omitted > 0 && element("p", { class: "warning" }, omission),
    place,
  ];
}
