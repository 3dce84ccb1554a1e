// The controls that choose which jobs are listed. Their values live in the address.

import { get, getKinds } from "../base/api.js";
import { actions, button, element, labelled, picker } from "../base/dom.js";
import { debounced } from "../base/lifetimes.js";
import { address, changeQuery } from "../base/place.js";

const ANY = "any";
const STATES = ["queued", "running", "done", "failed", "cancelled"];
export const PAGE_LENGTHS = ["20", "100", "500"];

/** @typedef {(key: string, value: string) => void} Change */

/** @param {string} key */
function given(key) {
  return address().query.get(key) ?? "";
}

/** @param {string} key @param {string[]} options The first is the default. @param {Change} change */
function choiceFilter(key, options, change) {
  const control = picker(options, () => change(key, control.selectedIndex > 0 ? control.value : ""));
  control.name = key;
  control.selectedIndex = Math.max(0, options.indexOf(given(key)));
  return control;
}

/** @param {string} key @param {string} placeholder @param {Change} change */
function textFilter(key, placeholder, change) {
  const control = element("input", { type: "search", name: key, placeholder, autocapitalize: "off" });
  control.value = given(key);
  control.addEventListener("input", () => change(key, control.value.trim()));
  return control;
}

/** @param {Change} change */
function childrenFilter(change) {
  const box = element("input", { type: "checkbox", name: "children", checked: given("children") !== "" });
  box.addEventListener("change", () => change("children", box.checked ? "1" : ""));
  return box;
}

function goToJobForm() {
  const id = element("input", { type: "number", name: "job", min: 1, required: true });

  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    location.assign(`#/jobs/${id.valueAsNumber}`);
  };
  return element(
    "form",
    { class: "choice", onsubmit },
    labelled("Go to job", id),
    element("button", {}, "Go"),
  );
}

/** @param {Change} change @param {AbortSignal} signal */
async function overviewFilters(change, signal) {
  /** @type {[Caller, Kind[]]} */
  const [caller, kinds] = await Promise.all([get("v1/whoami", signal), getKinds(signal)]);
  const user = textFilter("user", "anyone", change);
  const showMine = () => {
    user.value = caller.user;
    change("user", caller.user);
  };
  return [
    labelled("Name", textFilter("name", "any part", change)),
    element("span", { class: "choice" }, labelled("User", user), button("Mine", showMine)),
    labelled("Kind", choiceFilter("kind", [ANY, ...kinds.map((kind) => kind.kind)], change)),
  ];
}

/**
 * A sweep's own list has only those filters in which its children can differ.
 * @param {boolean} isOfSweep
 * @param {() => void} onChange
 * @param {AbortSignal} signal
 */
export async function filterBar(isOfSweep, onChange, signal) {
  const announce = debounced(onChange);

  /** @type {Change} */
  const change = (key, value) => {
    changeQuery({ [key]: value, before: "" });
    announce();
  };
  return actions(
    !isOfSweep && (await overviewFilters(change, signal)),
    labelled("State", choiceFilter("state", [ANY, ...STATES], change)),
    labelled("Rows", choiceFilter("rows", PAGE_LENGTHS, change)),
    !isOfSweep && [labelled(childrenFilter(change), "Sweeps' jobs too"), goToJobForm()],
  );
}
