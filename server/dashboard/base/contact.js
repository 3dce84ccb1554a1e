// Whether the daemon is answering, by the word of every request that is still waiting for it.

const unanswered = new Set();
const changes = new EventTarget();

export function isOutOfContact() {
  return unanswered.size > 0;
}

/** @param {object} asker @param {boolean} isUnanswered */
export function reportContact(asker, isUnanswered) {
  const before = isOutOfContact();
  if (isUnanswered) {
    unanswered.add(asker);
  } else {
    unanswered.delete(asker);
  }
  if (isOutOfContact() !== before) {
    changes.dispatchEvent(new Event("change"));
  }
}

/** @param {() => unknown} listener @param {AbortSignal} [signal] */
export function onContactChange(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}
