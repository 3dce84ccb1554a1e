// Pictures and plots of a job's files. They go by a file's format, so a new kind needs nothing here.

import { request } from "./api.js";
import { linePlot } from "./charts.js";
import { alertLine, card, element, fill, quiet } from "./dom.js";
import { spectrumView } from "./spectrum.js";
import { sweepView } from "./sweep.js";
import { asBytes } from "./units.js";

const MAX_BYTES_SHOWN = 32 * 2 ** 20;

async function pictureView(response, file, signal) {
  const src = URL.createObjectURL(await response.blob());
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  return element("img", { class: "picture", src, alt: `The job's ${file.name}` });
}

/** A kind's CSV file holds numbers, with what they depend on in its first column. */
async function curveView(response, _file, signal) {
  const [header, ...lines] = (await response.text()).trimEnd().split("\n");
  const [xName, ...yNames] = header.split(",");
  const rows = lines.map((line) => line.split(",").map(Number));
  const series = yNames.map((label, i) => ({
    label,
    points: rows.map((row) => ({ x: row[0], y: row[i + 1] })),
  }));
  return linePlot({ xName, yName: yNames.join(", "), series }, signal);
}

function viewFor(job, name) {
  if (job.children !== null) {
    return name.endsWith(".jsonl") ? sweepView : undefined;
  }
  return { png: pictureView, csv: curveView, fs: spectrumView }[name.split(".").at(-1)];
}

async function load(place, job, file, view, signal) {
  try {
    const response = await request(`v1/jobs/${job.id}/files/${encodeURIComponent(file.name)}`, { signal });
    fill(place, await view(response, file, signal));
  } catch (error) {
    fill(place, alertLine(error.message));
  }
}

export function viewsOf(job, signal) {
  const shown = job.files.filter((file) => viewFor(job, file.name) !== undefined);
  return shown.map((file) => {
    const isShown = file.bytes <= MAX_BYTES_SHOWN;
    const place = element(
      "div",
      {},
      quiet(isShown ? "Loading…" : `At ${asBytes(file.bytes)}, it is too large to show.`),
    );
    if (isShown) {
      load(place, job, file, viewFor(job, file.name), signal);
    }
    return card(file.name, place);
  });
}
