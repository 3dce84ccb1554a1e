// The list of a job's files, to download, or to read if they are text.

import { getFile, messageOf, pathOfFile, request } from "../base/api.js";
import { alertLine, card, element, fill, folded, quiet } from "../base/dom.js";
import { currentToken } from "../base/session.js";
import { asBytes } from "../base/units.js";
import { curlCommand } from "./curl.js";
import { MAX_BYTES_HELD, saveAs } from "./save.js";

const MAX_BYTES_READ = 64 * 2 ** 10;
const TEXT_TYPES = ["text/plain", "application/yaml"];

/** @param {Job} job @param {JobFile} file */
async function downloadWithToken(job, file) {
  const path = pathOfFile(job, file);
  if (file.bytes > MAX_BYTES_HELD) {
    throw new Error(`This is too large for the page. Use: ${curlCommand(path, "-O")}`);
  }
  saveAs(file.name, await (await request(path)).blob());
}

/** @param {Job} job @param {JobFile} file @param {HTMLElement} errorLine */
function downloadLink(job, file, errorLine) {
  /** @param {Event} event */
  const onclick = (event) => {
    event.preventDefault();
    fill(errorLine);
    downloadWithToken(job, file).catch((error) => fill(errorLine, messageOf(error)));
  };
  const attributes = { href: pathOfFile(job, file), download: file.name };
  return element("a", { ...attributes, onclick: currentToken() !== null && onclick }, file.name);
}

/** @param {Job} job @param {JobFile} file @param {AbortSignal} signal */
function textReader(job, file, signal) {
  const text = element("pre", { class: "unwrapped", tabindex: 0 });
  const node = folded(
    file.bytes > MAX_BYTES_READ ? `Read its first ${asBytes(MAX_BYTES_READ)}` : "Read it",
    text,
  );
  const load = async () => {
    const read = getFile(job, file, signal, MAX_BYTES_READ).then((blob) => blob.text());
    fill(text, await read.catch(messageOf));
  };
  node.addEventListener("toggle", load, { once: true });
  return node;
}

/** @param {Job} job @param {Kind} kind @param {AbortSignal} signal */
export function filesCard(job, kind, signal) {
  const errorLine = alertLine();
  const items = job.files.map((file) => {
    const described = kind.files.find((one) => one.name === file.name);
    return element(
      "li",
      {},
      downloadLink(job, file, errorLine),
      ` ${asBytes(file.bytes)}`,
      quiet(described?.description),
      TEXT_TYPES.includes(described?.media_type ?? "") && textReader(job, file, signal),
    );
  });
  return items.length > 0 && card("Files", element("ul", { class: "files" }, items), errorLine);
}
