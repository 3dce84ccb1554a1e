// A download that passes through the page's memory, as one must that needs a token or is put together here.

import { element } from "../base/dom.js";

export const MAX_BYTES_HELD = 2 ** 30;

/** @param {string} name @param {Blob} blob */
export function saveAs(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
