// JSON text that keeps every digit of an integer, such as a seed. The daemon reads one in a string exactly.

import { isObject } from "./values.js";

/** Within a string, its quotes would have backslashes before them. */
const NUMERIC_KEY = /([{,]\s*)"(\d+)"\s*:/g;

/** The daemon takes no key that has this. */
const MARK = "\0";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** @param {number | bigint} limit @param {string} json */
function quoteIntegersAbove(limit, json) {
  /** @param {string} token */
  const isAbove = (token) => /^-?\d+$/.test(token) && BigInt(token.replace("-", "")) > limit;
  return json.replace(STRING_OR_NUMBER, (token) => (isAbove(token) ? `"${token}"` : token));
}

/**
 * Gives marked keys their names back, in the order in which they were written.
 * @param {string} _key
 * @param {any} value
 */
function unmarked(_key, value) {
  const keys = isObject(value) ? Object.keys(value) : [];
  if (!keys.some((key) => key.startsWith(MARK))) {
    return value;
  }
  const names = keys.map((key) => key.replace(MARK, ""));
  const object = Object.fromEntries(names.map((name, i) => [name, value[keys[i]]]));
  return new Proxy(object, { ownKeys: () => names });
}

/**
 * An integer that a double cannot hold becomes a string. Keys keep their order, which a spec can depend on:
 * an object would put those that are numbers first, and sort them.
 * @param {string} json
 */
export function parseJson(json) {
  const exact = quoteIntegersAbove(Number.MAX_SAFE_INTEGER, json);
  const marked = exact.replace(
    NUMERIC_KEY,
    (_, before, digits) => `${before}${JSON.stringify(MARK + digits)}:`,
  );
  return JSON.parse(marked, marked === exact ? undefined : unmarked);
}

/**
 * The same text, but for integers too large for the daemon's parser, which become strings.
 * @param {string} json
 */
export function quoteHugeIntegers(json) {
  return quoteIntegersAbove(2n ** 63n - 1n, json);
}

/** @param {string} text */
export function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
