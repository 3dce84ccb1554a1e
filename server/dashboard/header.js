// What every page says: who is signed in, and when the daemon is not answering.

import { get, isRefusal } from "./base/api.js";
import { isOutOfContact, onContactChange } from "./base/contact.js";
import { byId } from "./base/dom.js";
import { renewable } from "./base/lifetimes.js";
import { patch } from "./base/patch.js";
import { poll } from "./base/poll.js";
import { currentToken, onTokenChange } from "./base/session.js";

const nextWatch = renewable(new AbortController().signal);

/** @param {Caller} caller */
function showCaller({ user, admin }) {
  patch(byId("caller"), currentToken() !== null && admin ? `${user}, administrator` : user);
}

/** @param {unknown} error */
function showNobody(error) {
  patch(byId("caller"));
  if (isRefusal(error, 401)) {
    nextWatch(); // only a new token can change that
  }
}

/** Asking again and again is also how any page learns of a revoked token, or of a hung daemon. */
function watchCaller() {
  const signal = nextWatch();
  const read = () => get("v1/whoami", signal);
  patch(byId("caller"));
  poll({ read, show: showCaller, showError: showNobody, intervalMs: 2000 }, signal);
}

function showContact() {
  byId("no-contact").hidden = !isOutOfContact();
  document.body.classList.toggle("stale", isOutOfContact());
}

export function setUpHeader() {
  onContactChange(showContact);
  onTokenChange(watchCaller);
  watchCaller();
}
