// Sends the form's values as a spec, after the files that it names.

import { ask, insist, isRefusal, messageOf, Refusal, request } from "../base/api.js";
import { forget, keep, recall } from "../base/memory.js";
import { randomId, sweptKeys, valueAt } from "../base/values.js";
import { piecesOfObject } from "./pieces.js";

/** @typedef {[key: string, value: import("./pieces.js").Pieces][]} Members */
/** @typedef {{upload: number, sha256: string}} Upload */

/**
 * Refuses a key that is both typed and swept, since the sweep would silently replace the typed value.
 * @param {Members} members
 */
function refuseSweptAndGiven(members) {
  const texts = piecesOfObject(members).map((piece) => (piece instanceof File ? '"a file"' : piece));
  const spec = JSON.parse(texts.join(""));
  const key = sweptKeys(spec.sweep).find((swept) => valueAt(spec, swept) !== null);
  if (key !== undefined) {
    throw new Refusal({
      detail: `${key} is swept too, so this value would not be used. Take it out here, or out of the sweep.`,
      field: key.split(".")[0],
    });
  }
}

/**
 * Uploads afresh each time, since a browser does not say when a file is edited or chosen again.
 * @param {string} key
 * @param {File} file
 * @param {AbortSignal} signal
 * @returns {Promise<Upload>}
 */
async function upload(key, file, signal) {
  try {
    await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        throw new Error(`${file.name} has changed or gone since it was chosen. Choose it again.`);
      });
    const { upload, sha256 } = await ask("v1/uploads", { method: "POST", body: file, signal });
    return { upload, sha256 };
  } catch (error) {
    throw new Refusal({ detail: messageOf(error), field: key });
  }
}

/** @param {Upload[]} uploads */
function discard(uploads) {
  for (const { upload } of uploads) {
    request(`v1/uploads/${upload}`, { method: "DELETE" }).catch(() => {}); // or it expires in a day
  }
}

/**
 * Gives the request's `body`, and its `meaning`, which is the same whenever the values and the files are.
 * @param {Members} members
 * @param {AbortSignal} signal
 */
async function prepare(members, signal) {
  refuseSweptAndGiven(members);

  /** @type {Map<File, Upload>} */
  const uploaded = new Map();
  try {
    for (const [key, value] of members) {
      for (const file of value.filter((piece) => piece instanceof File)) {
        uploaded.set(file, await upload(key, file, signal));
      }
    }
  } catch (error) {
    discard([...uploaded.values()]);
    throw error;
  }

  /** @param {(upload: Upload | undefined) => unknown} standIn */
  const textWith = (standIn) =>
    piecesOfObject(members)
      .map((piece) => (piece instanceof File ? JSON.stringify(standIn(uploaded.get(piece))) : piece))
      .join("");
  return {
    body: textWith((one) => one),
    meaning: textWith((one) => one?.sha256),
    uploads: [...uploaded.values()],
  };
}

/**
 * @param {Members} members
 * @param {AbortSignal} signal
 * @returns {Promise<{memory_bytes: number | null, output_bytes: number, children?: number}>}
 */
export async function checkSpec(members, signal) {
  const { body, uploads } = await prepare(members, signal);
  return ask("v1/validate", { method: "POST", body, signal }).finally(() => discard(uploads));
}

/**
 * Makes one job, however often the reply is lost. Until a reply comes the request is kept with its
 * Idempotency-Key, so that a later Run of the same values, even after a reload, is the same request.
 * @param {Members} members
 * @param {AbortSignal} signal
 * @returns {Promise<Job>}
 */
export async function submitSpec(members, signal) {
  const { meaning, ...fresh } = await prepare(members, signal);
  const name = `unanswered ${meaning}`;
  const earlier = recall(name);
  if (earlier !== undefined) {
    discard(fresh.uploads);
  }
  const { key, body, uploads } = earlier ?? { key: randomId(), ...fresh };
  keep(name, { key, body, uploads });
  try {
    // Leaving the page ends the repeats, but not the wait for a reply that is on its way.
    const options = { method: "POST", body, headers: { "Idempotency-Key": key } };
    const job = await insist((deadline) => ask("v1/jobs", { ...options, signal: deadline }), signal);
    forget(name);
    return job;
  } catch (error) {
    // A refusal of the user comes before the key is looked up, so an earlier attempt may have made a job.
    if (error instanceof Refusal && !isRefusal(error, 401, 403)) {
      forget(name);
      discard(uploads);
    }
    throw error;
  }
}
