// Signing in with a token, and out again.

import { ask, messageOf } from "./base/api.js";
import { button, byId, card, element } from "./base/dom.js";
import { currentToken, onTokenChange, signIn, signOut, tokenWasRefused } from "./base/session.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("token-dialog"));
const form = /** @type {HTMLFormElement} */ (byId("token-form"));
const errorLine = byId("token-error");
const signOutButton = byId("sign-out");

/** Nothing that one user entered or ticked is left for the next. */
function resetDialog() {
  form.reset();
  errorLine.textContent = "";
}

function openDialog() {
  resetDialog();
  dialog.showModal();
}

/** What a page shows in place of something that needs a token. */
export function tokenWanted() {
  const reason = tokenWasRefused() ? "Your token is no longer valid." : "Jobs need a token on this server.";
  return card(
    "Token needed",
    element("p", {}, reason),
    button("Enter a token", openDialog, { class: "primary" }),
  );
}

/** @param {Event} event */
async function submitToken(event) {
  event.preventDefault();
  const token = form.token.value.trim();
  const isRemembered = form.remember.checked;
  try {
    if (!/^[!-~]+$/.test(token)) {
      throw new Error("A token is one word of letters, digits and signs, such as gpusim_4f…");
    }
    await ask("v1/whoami", { token });
    dialog.close();
    signIn(token, isRemembered);
  } catch (error) {
    errorLine.textContent = messageOf(error);
  }
}

function updateSignOutButton() {
  signOutButton.hidden = currentToken() === null;
}

export function setUpSignIn() {
  byId("open-token").addEventListener("click", openDialog);
  byId("close-token").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", resetDialog);
  form.addEventListener("submit", submitToken);
  signOutButton.addEventListener("click", signOut);
  onTokenChange(updateSignOutButton);
  updateSignOutButton();
}
