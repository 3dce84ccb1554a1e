// Sends the form's values as a spec, after the files that it names.

import { ask, Refusal, request } from "./api.js";

/** Whether the form gives a value for a sweep's key, which may be dotted. */
function isGiven(dottedKey, values) {
  const [key, ...innerKeys] = dottedKey.split(".");
  const given = values.get(key);
  const outer = typeof given === "string" ? JSON.parse(given) : given;
  const value = innerKeys.reduce((object, innerKey) => object?.[innerKey], outer);
  return value !== undefined && value !== null;
}

/** Refuses a key that is both typed and swept, since the sweep would silently replace the typed value. */
function refuseSweptAndGiven(values) {
  const sweep = JSON.parse(values.get("sweep") ?? "null");
  const key = Object.keys(sweep ?? {}).find((swept) => isGiven(swept, values));
  if (key !== undefined) {
    throw new Refusal({
      detail: `${key} is swept too, so this value would not be used. Take it out here, or out of the sweep.`,
      field: key.split(".")[0],
    });
  }
}

/** Uploads afresh each time, since a browser does not say when a file is edited or chosen again. */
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
    throw new Refusal({ detail: error.message, field: key });
  }
}

function discard(uploads) {
  for (const { upload } of uploads) {
    request(`v1/uploads/${upload}`, { method: "DELETE" }).catch(() => {}); // or it expires in a day
  }
}

/** `values` maps each key to JSON text, a File or undefined. Gives the daemon's answer, or throws. */
export async function sendSpec(path, kind, values, signal) {
  refuseSweptAndGiven(values);
  const members = [`"kind":${JSON.stringify(kind)}`];
  const uploads = [];
  try {
    for (const [key, value] of values) {
      if (value instanceof File) {
        uploads.push(await upload(key, value, signal));
        members.push(`${JSON.stringify(key)}:${JSON.stringify(uploads.at(-1))}`);
      } else if (value !== undefined) {
        members.push(`${JSON.stringify(key)}:${value}`);
      }
    }
    const answer = await ask(path, { method: "POST", body: `{${members.join()}}`, signal });
    if (answer.id === undefined) {
      discard(uploads); // it was only checked
    }
    return answer;
  } catch (error) {
    // After any other error, a job that needs them may have been made.
    if (error instanceof Refusal) {
      discard(uploads);
    }
    throw error;
  }
}
