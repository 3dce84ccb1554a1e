// Signing in with a token, and out again.

import { ask } from "./api.js";
import { button, card, element } from "./dom.js";
import { currentToken, onTokenChange, signIn, signOut, tokenWasRefused } from "./session.js";

/** Needs a token, and costs the daemon next to nothing. */
const TOKEN_CHECK = "v1/jobs?before=1";
const CHECK_INTERVAL_MS = 2000;

const dialog = document.querySelector("dialog");
const form = document.getElementById("token-form");
const errorLine = document.getElementById("token-error");
const signOutButton = document.getElementById("sign-out");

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

async function submitToken(event) {
  event.preventDefault();
  const token = document.getElementById("token").value.trim();
  const isRemembered = document.getElementById("remember").checked;
  try {
    if (!/^[!-~]+$/.test(token)) {
      throw new Error("A token is one word of letters, digits and signs, such as gpusim_4f…");
    }
    await ask(TOKEN_CHECK, { token });
    dialog.close();
    signIn(token, isRemembered);
  } catch (error) {
    errorLine.textContent = error.message;
  }
}

/** A finished job's page asks the daemon nothing more, and would never learn that the token was revoked. */
async function checkTokenRepeatedly() {
  if (currentToken() !== null && !document.hidden) {
    await ask(TOKEN_CHECK).catch(() => {}); // a refusal drops the token
  }
  setTimeout(checkTokenRepeatedly, CHECK_INTERVAL_MS);
}

function updateSignOutButton() {
  signOutButton.hidden = currentToken() === null;
}

export function setUpSignIn() {
  document.getElementById("open-token").addEventListener("click", openDialog);
  document.getElementById("close-token").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", resetDialog);
  form.addEventListener("submit", submitToken);
  signOutButton.addEventListener("click", signOut);
  onTokenChange(updateSignOutButton);
  updateSignOutButton();
  checkTokenRepeatedly();
}
