// Commands to paste into a shell.

import { button, card, element } from "../base/dom.js";
import { currentToken } from "../base/session.js";

/** @param {string} text */
function shellWord(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** @param {string} path @param {string[]} words */
export function curlCommand(path, ...words) {
  const header = currentToken() === null ? [] : ['-H "Authorization: Bearer $GPUSIM_TOKEN"'];
  return ["curl", ...header, shellWord(new URL(path, location.href).href), ...words].join(" ");
}

/** @param {Job} job */
export function commandCard(job) {
  const text = curlCommand("v1/jobs?wait=60", "-d", shellWord(JSON.stringify(job.spec)));
  const command = element("pre", { id: "command", tabindex: 0 }, text);

  // The clipboard is offered only to pages on HTTPS or loopback.
  const copy = () => {
    getSelection()?.selectAllChildren(command);
    navigator.clipboard?.writeText(text);
  };
  return card("The same job with curl", command, button("Copy", copy));
}
