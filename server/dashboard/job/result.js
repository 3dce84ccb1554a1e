// A job's result and its spec, in full. What has the shape of a table is shown as one.

import { card, element, facts, folded } from "../base/dom.js";
import { asText, foldedIfLong } from "../base/labels.js";
import { asCount } from "../base/units.js";
import { groupBy, isObject, leavesOf } from "../base/values.js";
import { pagedTable } from "../views/table.js";

const MAX_INLINE_ITEMS = 5;

/** @typedef {[key: string, value: JsonObject]} NamedObject */
/** @typedef {[key: string, items: Json[]]} NamedList */

/** @param {string} dottedKey */
function lastPartOf(dottedKey) {
  return dottedKey.slice(dottedKey.lastIndexOf(".") + 1);
}

/**
 * The spec's list that a result's list answers item by item, as with probes.
 * @param {Job} job
 * @param {NamedList} list
 */
function questionsOf({ spec }, [key, items]) {
  const asked = spec[lastPartOf(key)];
  return Array.isArray(asked) && asked.length === items.length ? asked : null;
}

/**
 * Lists of one length, side by side.
 * @param {NamedList[]} lists
 * @param {Json[] | null} questions
 */
function listTable(lists, questions) {
  const columns = questions === null ? lists : [["asked at", questions], ...lists];
  return pagedTable({
    name: lists[0][0],
    headings: ["index", ...columns.map(([key]) => String(key))],
    count: lists[0][1].length,
    valueAt: (row, column) => (column === 0 ? row : columns[column - 1][1][row]),
  });
}

/**
 * Objects of objects, such as statistics by deme: a row for each. Their lists are shown apart.
 * @param {NamedObject} named
 */
function tableOfRows([key, object]) {
  const rows = Object.entries(object).map(([name, inner]) => {
    const cells = leavesOf(isObject(inner) ? inner : {}).filter(([, value]) => !Array.isArray(value));
    return { name, cells: new Map(cells) };
  });
  const columns = [...new Set(rows.flatMap(({ cells }) => [...cells.keys()]))];
  return pagedTable({
    name: key,
    headings: ["name", ...columns],
    count: rows.length,
    valueAt: (row, column) =>
      column === 0 ? rows[row].name : (rows[row].cells.get(columns[column - 1]) ?? null),
  });
}

/**
 * Objects with the same keys, such as estimates and their errors: a column for each.
 * @param {NamedObject[]} objects
 */
function tableOfColumns(objects) {
  const names = Object.keys(objects[0][1]);
  return pagedTable({
    name: objects[0][0],
    headings: ["name", ...objects.map(([key]) => key)],
    count: names.length,
    valueAt: (row, column) => (column === 0 ? names[row] : objects[column - 1][1][names[row]]),
  });
}

/** @param {JsonObject} result @returns {{keys: string[], node: HTMLElement}[]} */
function objectTables(result) {
  const all = /** @type {NamedObject[]} */ (Object.entries(result).filter(([, value]) => isObject(value)));
  const objects = all.filter(([, object]) => Object.keys(object).length > 0);
  const nested = objects.filter(([, object]) => Object.values(object).every(isObject));
  const flat = objects.filter((named) => !nested.includes(named));
  const alike = [...groupBy(flat, ([, object]) => JSON.stringify(Object.keys(object))).values()];
  return [...alike.filter((group) => group.length > 1), ...nested.map((named) => [named])].map((group) => {
    const keys = group.map(([key]) => key);
    const content = group.length > 1 ? tableOfColumns(group) : tableOfRows(group[0]);
    return { keys, node: card(keys.join(" and "), content) };
  });
}

/** @param {Job} job @param {NamedList[]} lists */
function answerTables(job, lists) {
  return [...groupBy(lists, ([key]) => lastPartOf(key))].map(([title, group]) =>
    card(title, listTable(group, questionsOf(job, group[0]))),
  );
}

/** @param {string} key @param {Json} value */
function describeValue(key, value) {
  if (Array.isArray(value) && value.length > MAX_INLINE_ITEMS) {
    return folded(asCount(value.length, "value"), listTable([[key, value]], null));
  }
  return value === null ? "none" : foldedIfLong(asText(value));
}

/**
 * The card of single values, and then those of tables.
 * @param {Job} job
 * @param {Kind} kind
 */
export function resultCards(job, kind) {
  if (job.result === null) {
    return [];
  }
  const tables = objectTables(job.result);
  const tabled = tables.flatMap(({ keys }) => keys);
  const leaves = leavesOf(job.result);
  const lists = /** @type {NamedList[]} */ (leaves.filter(([, value]) => Array.isArray(value)));
  const answers = lists.filter((list) => list[1].length > 0 && questionsOf(job, list) !== null);
  const rest = leaves.filter(([key, value]) =>
    Array.isArray(value) ? !answers.some(([other]) => other === key) : !tabled.includes(key.split(".")[0]),
  );

  /** @param {string} key */
  const termOf = (key) =>
    element("span", { title: kind.result.properties?.[key.split(".")[0]]?.description }, key);
  const others = card("Result", facts(rest.map(([key, value]) => [termOf(key), describeValue(key, value)])));
  return [others, tables.map(({ node }) => node), answerTables(job, answers)];
}

/** @param {Job} job */
export function specCard(job) {
  const given = leavesOf(job.spec).filter(([, value]) => value !== null);
  return card("Spec", facts(given.map(([key, value]) => [key, foldedIfLong(asText(value))])));
}
