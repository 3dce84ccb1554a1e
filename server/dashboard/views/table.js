// A table of any length, a page at a time, to sort and to search. Back and reload find it as it was left.

import { actions, button, element, labelled, quiet, table, tableRow } from "../base/dom.js";
import { asText, clipped } from "../base/labels.js";
import { debounced } from "../base/lifetimes.js";
import { keep, recall } from "../base/memory.js";
import { patch } from "../base/patch.js";
import { here } from "../base/place.js";
import { asCount } from "../base/units.js";

const PAGE_LENGTH = 20;
const MAX_CELL_CHARACTERS = 1000;

/**
 * @typedef {object} Table
 * @property {string} name tells it from the page's other tables
 * @property {string[]} headings
 * @property {number} count of rows
 * @property {(row: number, column: number) => Json} valueAt
 * @property {(((value: number) => Content) | null)[]} [formats] for columns of numbers that are more than
 *   their digits
 */

/**
 * `direction` is 1, -1, or 0 for the rows' own order.
 * @typedef {{first: number, column: number, direction: number, sought: string}} Setting
 */

const collator = new Intl.Collator("en", { numeric: true });

/**
 * Empty cells come last either way.
 * @param {Table} source
 * @param {number[]} rows
 * @param {Setting} setting
 */
function sorted({ valueAt }, rows, { column, direction }) {
  const cells = rows.map((row) => {
    const text = asText(valueAt(row, column));
    return { row, text, number: Number(text) };
  });
  const filled = cells.filter(({ text }) => text !== "");
  const isNumeric = filled.every(({ number }) => !Number.isNaN(number));
  filled.sort((one, other) => {
    // Integers too long for a double can be equal as numbers.
    const difference = isNumeric ? one.number - other.number : 0;
    return direction * (difference || (one.text === other.text ? 0 : collator.compare(one.text, other.text)));
  });
  return [...filled, ...cells.filter(({ text }) => text === "")].map(({ row }) => row);
}

/**
 * The rows to show, in order.
 * @param {Table} source
 * @param {Setting} setting
 */
function rowsFor(source, setting) {
  const sought = setting.sought.trim().toLowerCase();

  /** @param {number} row */
  const matches = (row) =>
    source.headings.some((_, column) => asText(source.valueAt(row, column)).toLowerCase().includes(sought));
  const all = Array.from({ length: source.count }, (_, row) => row);
  const found = sought === "" ? all : all.filter(matches);
  return setting.direction === 0 ? found : sorted(source, found, setting);
}

/** @param {Table} source @param {number} row */
function rowOf({ headings, valueAt, formats }, row) {
  const cells = headings.map((_, column) => {
    const value = valueAt(row, column);
    return formats?.[column]?.(Number(value)) ?? clipped(asText(value), MAX_CELL_CHARACTERS);
  });
  return tableRow(cells);
}

/** @param {Table} source */
export function pagedTable(source) {
  const memoryName = here(`table ${source.name}`);

  /** @type {Setting} */
  let setting = recall(memoryName) ?? { first: 0, column: 0, direction: 0, sought: "" };
  let rows = rowsFor(source, setting);

  const page = element("div", { class: "data" });
  const extent = quiet("");
  const search = element("input", { type: "search" });
  const start = element("input", { type: "number", min: 1 });
  const previous = button("Previous", () => turnTo(setting.first - PAGE_LENGTH));
  const next = button("Next", () => turnTo(setting.first + PAGE_LENGTH));
  const last = button("Last", () => turnTo(rows.length - PAGE_LENGTH));

  /** @param {number} first */
  function turnTo(first) {
    setting = { ...setting, first: Math.max(0, Math.min(Math.floor(first), rows.length - 1)) };
    keep(memoryName, setting);
    draw();
  }

  /** @param {Partial<Setting>} changes */
  function reorder(changes) {
    setting = { ...setting, ...changes };
    rows = rowsFor(source, setting);
    turnTo(0);
  }

  /** @param {number} column */
  function directionOf(column) {
    return setting.column === column ? setting.direction : 0;
  }

  /**
   * A press sorts upwards, the next downwards, and the third not at all.
   * @param {string} heading
   * @param {number} column
   */
  function headingOf(heading, column) {
    const sort = () => reorder({ column, direction: [0, 1, -1][directionOf(column) + 1] });
    return button([heading, [" ▼", "", " ▲"][directionOf(column) + 1]], sort, { class: "small plain" });
  }

  function draw() {
    const shown = rows.slice(setting.first, setting.first + PAGE_LENGTH);
    const body = shown.map((row) => rowOf(source, row));
    patch(page, table(source.headings.map(headingOf), body));
    start.value = String(setting.first + 1);
    patch(extent, `of ${asCount(rows.length, "row")}`);
    previous.disabled = setting.first === 0;
    next.disabled = setting.first + PAGE_LENGTH >= rows.length;
    last.disabled = next.disabled;
  }

  const find = debounced(() => reorder({ sought: search.value }));
  search.addEventListener("input", find);
  start.addEventListener("change", () => turnTo(start.valueAsNumber - 1 || 0));
  search.value = setting.sought;
  draw();
  const controls = [labelled("Find", search), labelled("From", start), extent, previous, next, last];
  return element("div", {}, source.count > PAGE_LENGTH && actions(controls), page);
}
