// Who has used how much, between two dates that are kept in the address.

import { get, isRefusal, messageOf } from "./base/api.js";
import { actions, alertLine, button, card, element, fill, labelled, quiet } from "./base/dom.js";
import { renewable } from "./base/lifetimes.js";
import { address, changeQuery } from "./base/place.js";
import { asBytes, asCount, asDuration } from "./base/units.js";
import { tokenWanted } from "./token.js";
import { pagedTable } from "./views/table.js";

/** @type {(keyof Usage)[]} */
const COLUMNS = ["user", "jobs", "device_seconds", "disk_bytes"];

/**
 * Its first and last day in UTC, by which the daemon counts.
 * @param {number} monthsAgo
 */
function monthOf(monthsAgo) {
  const today = new Date();
  const [year, month] = [today.getUTCFullYear(), today.getUTCMonth() - monthsAgo];
  const [since, until] = [Date.UTC(year, month, 1), Date.UTC(year, month + 1, 0)].map((time) =>
    new Date(time).toISOString().slice(0, 10),
  );
  return { since, until };
}

/** @param {Usage[]} users */
function usageTable(users) {
  const table = pagedTable({
    name: "usage",
    headings: ["User", "Jobs", "Device time", "Disk now"],
    count: users.length,
    valueAt: (row, column) => users[row][COLUMNS[column]],
    formats: [null, null, asDuration, asBytes],
  });
  const jobs = users.reduce((sum, user) => sum + user.jobs, 0);
  const seconds = users.reduce((sum, user) => sum + user.device_seconds, 0);
  return [table, users.length > 1 && quiet(`In all, ${asCount(jobs, "job")} and ${asDuration(seconds)}.`)];
}

/** @param {Visit} visit */
export function showUsage({ main, signal }) {
  document.title = "Usage · gpusimd";
  const [since, until] = ["since", "until"].map((name) =>
    element("input", { type: "date", name, value: address().query.get(name), onchange: load }),
  );
  const place = element("div");
  const nextLoading = renewable(signal);

  async function load() {
    const loading = nextLoading();
    changeQuery({ since: since.value, until: until.value });
    try {
      fill(place, usageTable((await get(`v1/usage?${address().query}`, loading)).users));
    } catch (error) {
      if (!loading.aborted) {
        fill(place, isRefusal(error, 401) ? tokenWanted() : alertLine(messageOf(error)));
      }
    }
  }

  /** @param {string} label @param {{since: string, until: string}} days */
  function period(label, days) {
    return button(label, () => {
      since.value = days.since;
      until.value = days.until;
      load();
    });
  }

  const periods = [
    period("This month", monthOf(0)),
    period("Last month", monthOf(1)),
    period("All time", { since: "", until: "" }),
  ];
  fill(
    main,
    element("div", { class: "heading" }, element("h1", {}, "Usage")),
    card(
      "By user",
      quiet(
        "Failed, cancelled and deleted jobs count too. Days are in UTC. Only an administrator sees other users.",
      ),
      actions(labelled("From", since), labelled("to", until), periods),
      place,
    ),
  );
  load();
}
