// The spec of a job that goes on from another's file, as a kind's `sequels` describe it.

import { parseJson } from "../base/json.js";
import { isObject } from "../base/values.js";

/** @param {JsonObject} object @param {string[]} path @param {Json} file @param {string | null} unless */
function placeFile(object, [key, ...rest], file, unless) {
  if (rest.length === 0) {
    if (unless === null || (object[unless] ?? null) === null) {
      object[key] = file;
    }
    return;
  }
  const inner = key === "*" ? Object.values(object) : [object[key]];
  for (const one of inner.filter(isObject)) {
    placeFile(one, rest, file, unless);
  }
}

/**
 * Gives the spec, and the earlier job's keys that it leaves out.
 * @param {Job} earlier
 * @param {Sequel} sequel
 */
export function specOfSequel(earlier, sequel) {
  const spec = parseJson(JSON.stringify((sequel.kind === earlier.kind && earlier.submitted) || {}));
  const dropped = sequel.drops.filter((key) => key in spec);
  for (const key of dropped) {
    delete spec[key];
  }
  for (const key of sequel.copies) {
    spec[key] ??= earlier.spec[key];
  }
  placeFile(spec, sequel.key.split("."), { job: earlier.id, file: sequel.file }, sequel.unless);
  return { spec, dropped };
}
