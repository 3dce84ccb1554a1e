// Waiting, and things that last until a signal is aborted.

/** @param {number} milliseconds @returns {Promise<void>} */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * For something that is replaced now and then. Each call of the result aborts the signal that the call before
 * gave, and `outer` aborts them all.
 * @param {AbortSignal} outer
 */
export function renewable(outer) {
  let current = new AbortController();
  outer.addEventListener("abort", () => current.abort());
  return () => {
    current.abort();
    current = new AbortController();
    return outer.aborted ? outer : current.signal;
  };
}

/**
 * Calls `act` once the calls of the result have stopped for a moment.
 * @param {() => unknown} act
 */
export function debounced(act, milliseconds = 200) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, milliseconds);
  };
}
