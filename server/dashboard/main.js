// Shows the page that the address names: #/, #/new/KIND, #/jobs/ID or #/usage.

import { isRefusal, messageOf } from "./base/api.js";
import { alertLine, button, byId, card, fill } from "./base/dom.js";
import { renewable } from "./base/lifetimes.js";
import { address, enter } from "./base/place.js";
import { onTokenChange } from "./base/session.js";
import { showForm } from "./form/page.js";
import { setUpHeader } from "./header.js";
import { showJob } from "./job/page.js";
import { showOverview } from "./list/overview.js";
import { setUpSignIn, tokenWanted } from "./token.js";
import { showUsage } from "./usage.js";

const PAGES = new Map(Object.entries({ new: showForm, jobs: showJob, usage: showUsage }));
const main = byId("main");
const nextVisit = renewable(new AbortController().signal);

/** @param {unknown} error */
function failureCard(error) {
  return isRefusal(error, 401)
    ? tokenWanted()
    : card("This cannot be shown", alertLine(messageOf(error)), button("Try again", show));
}

async function show() {
  const signal = nextVisit();
  const { page, subject } = address();
  for (const link of byId("pages").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
  }
  document.title = "gpusimd";
  fill(main);
  enter();
  try {
    await (PAGES.get(page) ?? showOverview)({ main, signal, subject });
  } catch (error) {
    if (!signal.aborted) {
      nextVisit();
      fill(main, failureCard(error));
    }
  }
}

window.addEventListener("popstate", () => {
  main.focus({ preventScroll: true });
  show();
});
onTokenChange(show);
setUpSignIn();
setUpHeader();
show();
