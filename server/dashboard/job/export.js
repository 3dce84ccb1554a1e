// The folder that `gpusimctl export` writes, as one download.

import { get, getBlob, isRefusal, messageOf, pathOfFile } from "../base/api.js";
import { actions, alertLine, button, card, element, fill, quiet } from "../base/dom.js";
import { asBytes, asCount } from "../base/units.js";
import { MAX_BYTES_HELD, saveAs } from "./save.js";
import { tarOf } from "./tar.js";

/** Each takes a request or more. */
const MAX_CHILDREN = 2000;

/** Collects files under one top folder, as long as the page can hold them. */
class Folder {
  /** @type {[path: string, content: Blob][]} */
  files = [];
  #room = MAX_BYTES_HELD;

  /** @param {string} name @param {AbortSignal} signal */
  constructor(name, signal) {
    this.name = name;
    this.signal = signal;
  }

  /** @param {string} path @param {Blob} content */
  add(path, content) {
    this.files.push([`${this.name}/${path}`, content]);
    this.#room -= content.size;
    return content;
  }

  /** @param {string} path @param {string} source */
  async fetch(path, source) {
    return this.add(path, await getBlob(source, this.signal, { maxBytes: this.#room }));
  }

  /**
   * Its document, as the daemon wrote it, and its outputs.
   * @param {number} id
   * @param {string} prefix
   */
  async fetchJob(id, prefix) {
    /** @type {Job} */
    const job = JSON.parse(await (await this.fetch(`${prefix}job.json`, `v1/jobs/${id}`)).text());
    for (const file of job.files) {
      await this.fetch(prefix + file.name, pathOfFile(job, file));
    }
  }
}

/** @param {Job} job @param {(text: string) => void} report @param {AbortSignal} signal */
async function exportJob({ id, children }, report, signal) {
  const folder = new Folder(`job-${id}`, signal);

  /** @type {{spec: JsonObject, inputs: {path: string, url: string}[]}} */
  const { spec, inputs } = await get(`v1/jobs/${id}/export`, signal);
  folder.add("spec.json", new Blob([JSON.stringify(spec, null, 2), "\n"]));
  for (const { path, url } of inputs) {
    await folder.fetch(path, `.${url}`);
  }
  await folder.fetchJob(id, "");

  let deleted = 0;
  for (let child = id + 1; child <= id + (children?.count ?? 0); child++) {
    report(`Fetching job ${child - id} of ${children?.count}…`);
    try {
      await folder.fetchJob(child, `children/${child}/`);
    } catch (error) {
      if (!isRefusal(error, 404)) {
        throw error;
      }
      deleted++; // the sweep's tables still have its result
    }
  }
  saveAs(`${folder.name}.tar`, tarOf(folder.files));
  report(deleted > 0 ? `It has no folder for ${asCount(deleted, "deleted job")}.` : "");
}

/** @param {Job} job @param {AbortSignal} signal */
export function exportCard(job, signal) {
  const statusLine = element("p", { class: "quiet", role: "status" });
  const errorLine = alertLine();
  const isSmall = Number(job.bytes) <= MAX_BYTES_HELD && (job.children?.count ?? 0) <= MAX_CHILDREN;
  const start = button("Export", async () => {
    start.disabled = true;
    fill(errorLine);
    fill(statusLine, "Fetching…");
    await exportJob(job, (text) => fill(statusLine, text), signal).catch((error) => {
      fill(statusLine);
      fill(errorLine, messageOf(error));
    });
    start.disabled = false;
  });
  const limits = `${asBytes(MAX_BYTES_HELD)} or ${asCount(MAX_CHILDREN, "job")}`;
  return card(
    "For someone else to repeat",
    element(
      "p",
      {},
      "A folder with the spec, every input and the results, which runs on any server of this version.",
    ),
    isSmall && actions(start, statusLine),
    errorLine,
    quiet(isSmall ? "The same from a shell:" : `Past ${limits}, this needs a shell:`),
    element("pre", {}, `gpusimctl export ${job.id} -o job-${job.id}`),
  );
}
