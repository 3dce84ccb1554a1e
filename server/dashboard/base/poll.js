// Keeping a part of the page up to date. It asks again and again rather than holding an event stream open,
// since a browser has six connections to a server for all its tabs together.

import { reportContact } from "./contact.js";
import { pause } from "./lifetimes.js";

const HIDDEN_INTERVAL_MS = 10000;

/** A daemon that has said nothing for this long is taken to be hung. */
const PATIENCE_MS = 4000;

/**
 * Nothing is redrawn while a link or a control is being pressed, so that none moves from under the pointer.
 */
let isPressing = false;

window.addEventListener("pointerdown", ({ target }) => {
  isPressing = target instanceof Element && target.closest("a, button, input, summary") !== null;
});
for (const ending of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  window.addEventListener(ending, () => {
    isPressing = false;
  });
}

/**
 * A tab that is out of view waits longer, but only until it is looked at.
 * @param {number} milliseconds
 */
async function nextTurn(milliseconds) {
  const waiting = new AbortController();
  const seenOrHidden = new Promise((resolve) => {
    document.addEventListener("visibilitychange", resolve, { signal: waiting.signal });
  });
  await Promise.race([seenOrHidden, pause(document.hidden ? HIDDEN_INTERVAL_MS : milliseconds)]);
  waiting.abort();
}

/**
 * @template Answer
 * @param {() => Promise<Answer>} read
 */
async function readWatchfully(read) {
  const timer = setTimeout(() => reportContact(read, true), PATIENCE_MS);
  try {
    return await read();
  } finally {
    clearTimeout(timer);
    reportContact(read, false);
  }
}

/**
 * Reads and shows, now and then at every interval, until `signal` is aborted. The intervals may start
 * shorter, and double.
 * @template Answer
 * @param {object} task
 * @param {() => Promise<Answer>} task.read
 * @param {(answer: Answer) => unknown} task.show
 * @param {(error: unknown) => unknown} task.showError
 * @param {number} [task.intervalMs]
 * @param {number} [task.firstIntervalMs]
 * @param {AbortSignal} signal
 */
export async function poll(
  { read, show, showError, intervalMs = 1000, firstIntervalMs = intervalMs },
  signal,
) {
  for (let wait = firstIntervalMs; !signal.aborted; wait = Math.min(2 * wait, intervalMs)) {
    const draw = await readWatchfully(read).then(
      (answer) => () => show(answer),
      (error) => () => showError(error),
    );
    if (!signal.aborted && !isPressing) {
      draw();
    }
    await nextTurn(wait);
  }
}
