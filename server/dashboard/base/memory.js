// What this tab remembers through a reload, such as typed work. Signing out, in any tab, makes it forget.

import { lastSignOut } from "./session.js";

const STORAGE_KEY = "gpusim-memory";
const MAX_ITEMS = 200;

const stored = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}");
let signOutSeen = stored.signOutSeen;

/**
 * The one kept longest ago comes first.
 * @type {Map<string, any>}
 */
const items = new Map(stored.items);

function currentItems() {
  if (signOutSeen !== lastSignOut()) {
    signOutSeen = lastSignOut();
    items.clear();
    sessionStorage.removeItem(STORAGE_KEY);
  }
  return items;
}

/** @param {string} name */
export function recall(name) {
  return currentItems().get(name);
}

/** @param {string} name */
export function forget(name) {
  currentItems().delete(name);
}

/** @param {string} name @param {unknown} value JSON, in which a File outlasts a reload only as its name. */
export function keep(name, value) {
  forget(name);
  items.set(name, value);
  if (items.size > MAX_ITEMS) {
    const [oldest] = items.keys();
    items.delete(oldest);
  }
}

/** False if it is more than the browser will hold. */
function save() {
  const memory = { items: [...currentItems()], signOutSeen };
  const text = JSON.stringify(memory, (_, value) => (value instanceof File ? value.name : value));
  try {
    sessionStorage.setItem(STORAGE_KEY, text);
    return true;
  } catch {
    sessionStorage.removeItem(STORAGE_KEY);
    return false;
  }
}

// A phone may discard a hidden tab with no further event.
document.addEventListener("visibilitychange", save);
window.addEventListener("beforeunload", (event) => {
  if (!save()) {
    event.preventDefault(); // the browser then asks before it leaves
  }
});
