// The daemon's API, with the user's token.

import { parseJson } from "./json.js";
import { currentToken, dropRefusedToken } from "./session.js";

export class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    this.status = problem.status;
    this.field = problem.field;
  }
}

/** Gives a successful response, or throws. `options` are those of fetch, and may have another `token`. */
export async function request(path, { token = currentToken(), ...options } = {}) {
  const headers = token === null ? {} : { Authorization: `Bearer ${token}` };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Error("The daemon cannot be reached.");
  });
  if (response.status === 401 && token !== null) {
    dropRefusedToken(token);
  }
  if (response.headers.get("Content-Type") === "application/problem+json") {
    throw new Refusal(await response.json());
  }
  if (!response.ok) {
    throw new Error(`The server answered with status ${response.status}.`);
  }
  return response;
}

export async function ask(path, options) {
  return parseJson(await (await request(path, options)).text());
}

/** Yields the data of each event of a job, up to its end. EventSource could not send the token. */
export async function* eventsOf(id, signal) {
  const response = await request(`v1/events?job=${id}`, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop();
    yield* lines.filter((line) => line.startsWith("data:")).map((line) => parseJson(line.slice(5)));
  }
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Calls `refresh` now and every second while the page is in view, and shows any error in `errorLine`. */
export async function poll(refresh, errorLine, signal) {
  for (let round = 0; !signal.aborted; round++) {
    if (round === 0 || !document.hidden) {
      const message = await refresh().then(
        () => "",
        (error) => error.message,
      );
      if (errorLine.textContent !== message) {
        errorLine.textContent = message;
      }
    }
    await pause(1000);
  }
}
