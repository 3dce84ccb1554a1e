// Shows the page that the address names: #/, #/new/KIND?from=ID or #/jobs/ID.

import { alertLine, card, fill } from "./dom.js";
import { showForm } from "./form.js";
import { showJob } from "./job.js";
import { showOverview } from "./overview.js";
import { onTokenChange } from "./session.js";
import { setUpSignIn, tokenWanted } from "./token.js";

const PAGES = new Map([
  ["new", showForm],
  ["jobs", showJob],
]);
const main = document.querySelector("main");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [path, query] = location.hash.slice(2).split("?");
  const [page, subject] = path.split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
  }
  document.title = "gpusimd";
  fill(main);
  try {
    await (PAGES.get(page) ?? showOverview)({ main, signal, subject, query: new URLSearchParams(query) });
  } catch (error) {
    if (!signal.aborted) {
      fill(
        main,
        error.status === 401 ? tokenWanted() : card("This cannot be shown", alertLine(error.message)),
      );
    }
  }
}

window.addEventListener("hashchange", () => {
  main.focus();
  show();
});
onTokenChange(show);
setUpSignIn();
show();
