// The dialog that takes a token.

import { ask, currentToken, keepToken } from "./api.js";
import { button, card, element } from "./dom.js";

const dialog = document.querySelector("dialog");
const input = document.getElementById("token");
const complaint = document.getElementById("token-error");

function openDialog() {
  input.value = currentToken() ?? "";
  complaint.textContent = "";
  dialog.showModal();
}

/** What a page shows in place of something that needs a token. */
export function tokenWanted() {
  const reason =
    currentToken() === null ? "Jobs need a token on this server." : "Your token is no longer valid.";
  return card(
    "Token needed",
    element("p", {}, reason),
    button("Enter a token", openDialog, { class: "primary" }),
  );
}

export function watchToken(onChange) {
  const adopt = (token) => {
    keepToken(token, document.getElementById("remember").checked);
    dialog.close();
    onChange();
  };
  document.getElementById("open-token").addEventListener("click", openDialog);
  document.getElementById("close-token").addEventListener("click", () => dialog.close());
  document.getElementById("forget-token").addEventListener("click", () => adopt(null));
  document.getElementById("token-form").addEventListener("submit", async (event) => {
    event.preventDefault();
    const token = input.value.trim();
    try {
      if (!/^[!-~]+$/.test(token)) {
        throw new Error("A token is one word of letters, digits and signs, such as gpusim_4f…");
      }
      await ask("v1/kinds", { token });
      adopt(token);
    } catch (error) {
      complaint.textContent = error.message;
    }
  });
}
