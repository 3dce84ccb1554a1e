// Where the token is kept: in this tab's storage, or in that of all tabs if it is to be remembered.

const TOKEN_KEY = "gpusim-token";

// A tab cannot reach another's storage. So each notes the time of the last sign-out beside its token, and
// drops the token when that time has changed, even if the tab was asleep or on another site meanwhile.
const SIGN_OUT_KEY = "gpusim-signed-out";

const changes = new EventTarget();
let announced = currentToken();
let wasRefused = false;

export function lastSignOut(storage = localStorage) {
  return storage.getItem(SIGN_OUT_KEY) ?? "";
}

export function currentToken() {
  if (lastSignOut(sessionStorage) !== lastSignOut()) {
    sessionStorage.removeItem(TOKEN_KEY);
  }
  return sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY);
}

function announceChange({ isRefusal = false } = {}) {
  if (currentToken() !== announced) {
    announced = currentToken();
    wasRefused = isRefusal;
    changes.dispatchEvent(new Event("change"));
  }
}

/** @param {string} token @param {boolean} isRemembered */
export function signIn(token, isRemembered) {
  sessionStorage.setItem(SIGN_OUT_KEY, lastSignOut());
  const [keeper, other] = isRemembered ? [localStorage, sessionStorage] : [sessionStorage, localStorage];
  keeper.setItem(TOKEN_KEY, token);
  other.removeItem(TOKEN_KEY);
  announceChange();
}

/** In every tab. */
export function signOut() {
  localStorage.setItem(SIGN_OUT_KEY, String(Date.now()));
  localStorage.removeItem(TOKEN_KEY);
  announceChange();
}

/** @param {string} token */
export function dropRefusedToken(token) {
  for (const storage of [sessionStorage, localStorage]) {
    if (storage.getItem(TOKEN_KEY) === token) {
      storage.removeItem(TOKEN_KEY);
    }
  }
  announceChange({ isRefusal: true });
}

/** Whether the last change was the daemon's refusal of the token. */
export function tokenWasRefused() {
  return wasRefused;
}

/** @param {() => unknown} listener */
export function onTokenChange(listener) {
  changes.addEventListener("change", listener);
}

// The first comes from other tabs, and the second when Back brings this page out of the browser's cache.
window.addEventListener("storage", () => announceChange());
window.addEventListener("pageshow", () => announceChange());
