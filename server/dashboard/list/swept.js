// The values that set a sweep's child apart. A list cuts long ones short, which can make them all alike, and has
// none for a job of 0.1.0. Such a child is asked for, once.

import { getJob, isRefusal } from "../base/api.js";
import { asText, shortLabels } from "../base/labels.js";
import { sweptKeys, valueAt } from "../base/values.js";

/** @param {Job} child @param {Job} parent @returns {[key: string, text: string][]} */
export function sweptValuesOf(child, parent) {
  const whole = sweptKeys(parent.spec.sweep).map((key) => [key, valueAt(child.submitted ?? child.spec, key)]);
  return textsOf({ ...child.swept, ...Object.fromEntries(whole) });
}

/** @param {JsonObject} values @returns {[key: string, text: string][]} */
function textsOf(values) {
  return Object.entries(values).map(([key, value]) => [key, asText(value)]);
}

/** @param {JsonObject | null} swept */
function isWhole(swept) {
  return swept !== null && textsOf(swept).every(([, text]) => !text.endsWith("…"));
}

/**
 * Null if it is another user's, or has been deleted.
 * @param {number} id
 * @param {AbortSignal} signal
 */
function getJobIfAllowed(id, signal) {
  return getJob(id, signal).catch((error) => (isRefusal(error, 403, 404) ? null : Promise.reject(error)));
}

export class SweptValues {
  /** @type {Map<number, Job | null>} */
  #parents = new Map();

  /** @type {Map<number, [key: string, text: string][]>} */
  #children = new Map();

  #isLoading = false;

  /**
   * Asks for one job at a time, which leaves the browser's other connections free.
   * @param {JobSummary[]} jobs
   * @param {AbortSignal} signal
   * @returns {Promise<boolean>} whether anything was learnt
   */
  async load(jobs, signal) {
    const unknown = jobs.filter(
      (job) => job.parent !== null && !isWhole(job.swept) && !this.#children.has(job.id),
    );
    if (this.#isLoading || unknown.length === 0) {
      return false;
    }
    this.#isLoading = true;
    try {
      for (const job of unknown) {
        this.#children.set(job.id, await this.#read(job.id, Number(job.parent), signal));
      }
      return true;
    } finally {
      this.#isLoading = false;
    }
  }

  /** @param {number} id @param {number} parentId @param {AbortSignal} signal */
  async #read(id, parentId, signal) {
    if (!this.#parents.has(parentId)) {
      this.#parents.set(parentId, await getJobIfAllowed(parentId, signal));
    }
    const parent = this.#parents.get(parentId);
    const child = parent && (await getJobIfAllowed(id, signal));
    return parent && child ? sweptValuesOf(child, parent) : [];
  }

  /**
   * For each of one sweep's children, a line that tells it from the others.
   * @param {JobSummary[]} siblings
   */
  describe(siblings) {
    const values = siblings.map((job) => this.#children.get(job.id) ?? textsOf(job.swept ?? {}));
    const known = values.filter((pairs) => pairs.length > 0);
    const labels = known[0]?.map((_, axis) => shortLabels(known.map((pairs) => pairs[axis][1])));
    return values.map((pairs) =>
      pairs.map(([key, text], axis) => `${key} = ${labels[axis].get(text)}`).join(", "),
    );
  }
}
