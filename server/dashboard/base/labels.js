// JSON values as text, whole or shortened.

import { element, folded } from "./dom.js";
import { groupBy, isObject } from "./values.js";

const LINE_CHARACTERS = 100;
const LABEL_CHARACTERS = 28;

/** Of what texts share, this much is kept beside the part that differs. */
const CONTEXT_CHARACTERS = 4;

/**
 * Every digit and character of it. Null is "".
 * @param {Json} value
 */
export function asText(value) {
  if (value === null || typeof value === "string") {
    return value ?? "";
  }
  if (isObject(value) && typeof value.upload === "number") {
    return `upload ${value.upload}`;
  }
  if (isObject(value) && typeof value.job === "number" && typeof value.file === "string") {
    return `${value.file} of job ${value.job}`;
  }
  return Array.isArray(value)
    ? `[${value.map((item) => JSON.stringify(item)).join(", ")}]`
    : JSON.stringify(value);
}

/** @param {string} text */
export function clipped(text, length = LINE_CHARACTERS) {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/**
 * A long text shows its start, and unfolds to the rest.
 * @param {string} text
 */
export function foldedIfLong(text) {
  return text.length > LINE_CHARACTERS
    ? folded(clipped(text, LINE_CHARACTERS / 2), element("pre", { tabindex: 0 }, text))
    : text;
}

/**
 * How many characters all share at their start, or with a `direction` of -1 at their end.
 * @param {string[]} texts
 */
function sharedLength(texts, direction = 1) {
  const isShared = (/** @type {number} */ length) => {
    const place = direction > 0 ? length : -1 - length;
    return texts.every((text) => length < text.length && text.at(place) === texts[0].at(place));
  };
  let length = 0;
  while (isShared(length)) {
    length++;
  }
  return length;
}

/**
 * Leaves out the start and the end that all of them share.
 * @param {string[]} texts
 */
function differingParts(texts) {
  const start = sharedLength(texts);
  const rests = texts.map((text) => text.slice(start));
  const dropped = Math.max(0, sharedLength(rests, -1) - CONTEXT_CHARACTERS);
  const first = Math.max(0, start - CONTEXT_CHARACTERS);
  const [before, after] = [first, dropped].map((count) => (count > 0 ? "…" : ""));
  return texts.map((text) => before + text.slice(first, text.length - dropped) + after);
}

/**
 * A short label for each different text, and no two alike. Long texts show the part in which they differ.
 * @param {string[]} texts
 */
export function shortLabels(texts) {
  const distinct = [...new Set(texts)];
  const isLong = distinct.length > 1 && distinct.some((text) => text.length > LABEL_CHARACTERS);
  const labels = (isLong ? differingParts(distinct) : distinct).map((text) =>
    clipped(text, LABEL_CHARACTERS),
  );
  const alike = groupBy(labels, (label) => label);
  const numbered = labels.map((label, i) => (alike.get(label)?.length === 1 ? label : `${label} (${i + 1})`));
  return new Map(distinct.map((text, i) => [text, numbered[i]]));
}
