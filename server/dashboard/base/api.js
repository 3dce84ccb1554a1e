// The daemon's API, with the user's token.

import { reportContact } from "./contact.js";
import { parseJson } from "./json.js";
import { pause } from "./lifetimes.js";
import { currentToken, dropRefusedToken } from "./session.js";

const FIRST_DEADLINE_MS = 20000;
const RETRY_MS = 1000;

/** From a proxy with nothing behind it, or a daemon that is stopping. */
const AWAY_STATUSES = [502, 503, 504];

export class Refusal extends Error {
  /** @param {{detail: string, status?: number, field?: string | null}} problem */
  constructor(problem) {
    super(problem.detail);
    this.status = problem.status;
    this.field = problem.field;
  }
}

/** No whole answer came. The daemon may or may not have acted on the request. */
class Unanswered extends Error {
  message = "The daemon cannot be reached.";
}

function failUnanswered() {
  return Promise.reject(new Unanswered());
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error @param {number[]} statuses */
export function isRefusal(error, ...statuses) {
  return error instanceof Refusal && statuses.includes(error.status ?? 0);
}

/** @typedef {RequestInit & {token?: string | null, headers?: Record<string, string>}} Options */

/**
 * Gives a successful response, or throws.
 * @param {string} path
 * @param {Options} options
 */
export async function request(path, { token = currentToken(), ...options } = {}) {
  const headers = { ...options.headers, ...(token !== null && { Authorization: `Bearer ${token}` }) };

  // A browser's cache makes a request wait for any other of the same address, from any tab.
  const response = await fetch(path, { ...options, headers, cache: "no-store" }).catch(failUnanswered);
  if (response.status === 401 && token !== null) {
    dropRefusedToken(token);
  }
  if (AWAY_STATUSES.includes(response.status)) {
    throw new Unanswered();
  }
  if (response.headers.get("Content-Type") === "application/problem+json") {
    throw new Refusal(await response.json().catch(failUnanswered));
  }
  if (!response.ok) {
    throw new Error(`The server answered with status ${response.status}.`);
  }
  return response;
}

/**
 * Asks once, for JSON.
 * @param {string} path
 * @param {Options} [options]
 */
export async function ask(path, options) {
  const response = await request(path, options);
  return response.text().then(parseJson).catch(failUnanswered);
}

/**
 * Repeats a request until it is answered, or `signal` is aborted. An attempt may end itself at `deadline`,
 * which is twice as far off after each one that has passed, so that a slow answer comes in the end.
 * @template Answer
 * @param {(deadline: AbortSignal) => Promise<Answer>} attempt
 * @param {AbortSignal} signal
 */
export async function insist(attempt, signal) {
  let milliseconds = FIRST_DEADLINE_MS;
  try {
    for (;;) {
      signal.throwIfAborted();
      const deadline = AbortSignal.timeout(milliseconds);
      try {
        return await attempt(deadline);
      } catch (error) {
        if (signal.aborted || !(error instanceof Unanswered)) {
          throw error;
        }
      }
      reportContact(attempt, true);
      milliseconds *= deadline.aborted ? 2 : 1;
      await pause(RETRY_MS);
    }
  } finally {
    reportContact(attempt, false);
  }
}

/**
 * Gets JSON, however long the daemon is away.
 * @param {string} path
 * @param {AbortSignal} signal
 */
export function get(path, signal) {
  return insist((deadline) => ask(path, { signal: AbortSignal.any([signal, deadline]) }), signal);
}

/** @param {number} id @param {AbortSignal} signal @returns {Promise<Job>} */
export function getJob(id, signal) {
  return get(`v1/jobs/${id}`, signal);
}

/**
 * @param {Record<string, string | number>} filter
 * @param {AbortSignal} signal
 * @returns {Promise<JobSummary[]>}
 */
export async function getJobs(filter, signal) {
  const given = Object.entries(filter).filter(([, value]) => value !== "");
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return (await get(`v1/jobs?${query}`, signal)).jobs;
}

/** @param {AbortSignal} signal @returns {Promise<Kind[]>} */
export async function getKinds(signal) {
  return (await get("v1/kinds", signal)).kinds;
}

/** @param {JobSummary} job @param {JobFile} file */
export function pathOfFile(job, file) {
  return `v1/jobs/${job.id}/files/${encodeURIComponent(file.name)}`;
}

/**
 * Gets bytes, however long the daemon is away. More than `maxBytes` is an error.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {{headers?: Record<string, string>, maxBytes?: number}} options
 */
export function getBlob(path, signal, { headers, maxBytes = Infinity }) {
  return insist(async () => {
    const response = await request(path, { signal, headers });
    if (Number(response.headers.get("Content-Length")) > maxBytes) {
      response.body?.cancel();
      throw new Error("This is too large for the page.");
    }
    return response.blob().catch(failUnanswered);
  }, signal);
}

/**
 * A job's file, or its first `bytes`.
 * @param {JobSummary} job
 * @param {JobFile} file
 * @param {AbortSignal} signal
 */
export function getFile(job, file, signal, bytes = file.bytes) {
  const headers = bytes < file.bytes ? { Range: `bytes=0-${bytes - 1}` } : undefined;
  return getBlob(pathOfFile(job, file), signal, { headers });
}
