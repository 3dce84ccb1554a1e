// Where the user is: the address, and what is remembered for this entry of the browser's history.

import { keep, recall } from "./memory.js";
import { randomId } from "./values.js";

let entry = "";
let restoredScroll = 0;

/** The parts of #/PAGE/SUBJECT?QUERY. */
export function address() {
  const [path, query] = location.hash.slice(2).split("?");
  const [page, subject = ""] = path.split("/");
  return { path, page, subject, query: new URLSearchParams(query) };
}

/**
 * Stays in the same entry of the history. "" removes a key.
 * @param {Record<string, string>} changes
 */
export function changeQuery(changes) {
  const { path, query } = address();
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") {
      query.delete(key);
    } else {
      query.set(key, value);
    }
  }
  history.replaceState({ entry }, "", query.size > 0 ? `#/${path}?${query}` : `#/${path}`);
}

/**
 * A name to keep something under, which Back and reload lead to again.
 * @param {string} name
 */
export function here(name) {
  return `${entry} ${name}`;
}

/**
 * Begins a visit to the present address, scrolled as it was left. The page fills in afterwards, so it is
 * given the height for that at once, and the browser must not scroll to follow what arrives.
 */
export function enter() {
  entry = history.state?.entry ?? randomId();
  history.replaceState({ entry }, "");
  restoredScroll = recall(here("scroll")) ?? 0;
  document.body.style.minHeight = `${restoredScroll + innerHeight}px`;
  document.body.style.overflowAnchor = "none";
  scrollTo(0, restoredScroll);
}

history.scrollRestoration = "manual";
window.addEventListener("scroll", () => {
  keep(here("scroll"), scrollY);
  if (Math.abs(scrollY - restoredScroll) > 1) {
    document.body.style.overflowAnchor = "";
  }
});
