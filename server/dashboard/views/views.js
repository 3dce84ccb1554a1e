// Pictures, plots and tables of a job's files. They go by a file's format, so a new kind needs nothing here.

import { getFile, messageOf } from "../base/api.js";
import { actions, alertLine, button, card, element, fill, quiet } from "../base/dom.js";
import { renewable } from "../base/lifetimes.js";
import { asBytes } from "../base/units.js";
import { csvView, tableView } from "./csv.js";
import { filmView } from "./film.js";
import { pictureView } from "./picture.js";
import { spectrumView } from "./spectrum.js";
import { sweepView } from "./sweep.js";

const MIB = 2 ** 20;

/**
 * A file is loaded unasked up to `usual` bytes, and on request up to `most`. Of a longer one, a view that
 * `takesStart` shows that many.
 * @typedef {{suffix: string, view: View, usual: number, most: number, takesStart?: boolean}} Format
 */

/**
 * In the order in which they are shown.
 * @type {Format[]}
 */
const FORMATS = [
  { suffix: ".png", view: pictureView, usual: 32 * MIB, most: 512 * MIB },
  { suffix: ".gif", view: filmView, usual: 32 * MIB, most: 1024 * MIB },
  { suffix: ".fs", view: spectrumView, usual: 32 * MIB, most: 256 * MIB },
  { suffix: ".csv", view: csvView, usual: 4 * MIB, most: 128 * MIB, takesStart: true },
];

/**
 * A sweep's results.csv holds nothing that the first of these does not show.
 * @type {Format[]}
 */
const SWEEP_FORMATS = [
  { suffix: ".jsonl", view: sweepView, usual: 32 * MIB, most: 256 * MIB },
  { suffix: "summary.csv", view: tableView, usual: 4 * MIB, most: 128 * MIB, takesStart: true },
];

/** @param {Job} job @param {JobFile} file @param {Format} format @param {AbortSignal} signal */
function viewer(job, file, { view, usual, most, takesStart }, signal) {
  const place = element("div", {}, quiet("Loading…"));
  const nextDrawing = renewable(signal);

  /** @param {number} shown The bytes that are, so far. */
  function offerRest(shown) {
    const start = shown > 0 ? `This is only its first ${asBytes(shown)}. ` : "";
    return file.bytes > most
      ? quiet(`${start}At ${asBytes(file.bytes)}, it is too large to show.`)
      : actions(
          quiet(start),
          button(`Show all ${asBytes(file.bytes)}`, () => load(file.bytes)),
        );
  }

  /** @param {number} bytes */
  async function load(bytes) {
    const drawing = nextDrawing();
    fill(place, quiet("Loading…"));
    try {
      const blob = await getFile(job, file, drawing, bytes);
      fill(place, bytes < file.bytes && offerRest(bytes), await view({ blob, name: file.name }, drawing));
    } catch (error) {
      fill(
        place,
        alertLine(messageOf(error)),
        button("Try again", () => load(bytes)),
      );
    }
  }

  async function begin() {
    if (file.bytes <= usual || takesStart) {
      await load(Math.min(file.bytes, usual));
    } else {
      fill(place, offerRest(0));
    }
  }

  return { node: card(file.name, place), begin };
}

/**
 * One at a time, which leaves the browser's other connections free.
 * @param {{begin: () => Promise<void>}[]} viewers
 */
async function beginInTurn(viewers) {
  for (const { begin } of viewers) {
    await begin();
  }
}

/** @param {Job} job @param {AbortSignal} signal */
export function viewsOf(job, signal) {
  const formats = job.children === null ? FORMATS : SWEEP_FORMATS;
  const viewers = formats.flatMap((format) =>
    job.files
      .filter((file) => file.name.endsWith(format.suffix))
      .map((file) => viewer(job, file, format, signal)),
  );
  beginInTurn(viewers);
  return viewers.map(({ node }) => node);
}
