// From what a form holds to JSON. It stays text, so that what was typed never passes through a double.

import { isJson, quoteHugeIntegers } from "../base/json.js";
import { innerSchema, keysOf } from "./schema.js";

/**
 * JSON text, with each chosen file standing where its upload will.
 * @typedef {(string | File)[]} Pieces
 */

/**
 * As in gpusimctl: JSON where it parses as JSON, and text otherwise.
 * @param {string} text
 * @param {Schema} schema
 */
function jsonOfText(text, schema) {
  const trimmed = text.trim();
  if (schema.type === "string") {
    return JSON.stringify(text);
  }
  if (schema.format === "file") {
    return trimmed.startsWith("{") && isJson(trimmed) ? trimmed : JSON.stringify(text);
  }
  if (isJson(trimmed)) {
    return quoteHugeIntegers(trimmed);
  }
  // Report broken JSON here: the daemon would take it for a bad formula or file, and give a worse message.
  if (/^[[{]/.test(trimmed)) {
    throw new Error("This is not JSON: check its brackets, commas and double quotes.");
  }
  return JSON.stringify(trimmed);
}

/**
 * Members with no pieces are left out.
 * @param {[name: string, value: Pieces][]} members
 * @returns {Pieces}
 */
export function piecesOfObject(members) {
  const given = members.filter(([, value]) => value.length > 0);
  const inner = given.flatMap(([name, value], i) => [
    `${i > 0 ? "," : ""}${JSON.stringify(name)}:`,
    ...value,
  ]);
  return given.length > 0 ? ["{", ...inner, "}"] : [];
}

/** @param {[string, Typed]} entry @param {Schema} schema @returns {[string, Pieces]} */
function memberOf([name, typed], schema) {
  const value = piecesOf(typed, innerSchema(schema, name));
  if (name === "" && value.length > 0) {
    throw new Error("One of these values has no name.");
  }
  if (name !== "" && value.length === 0 && !keysOf(schema)?.members.has(name)) {
    throw new Error(`${name} has no value. Give it one, or remove it.`);
  }
  return [name, value];
}

/**
 * None for a value that is left out. Throws if it is incomplete.
 * @param {Typed} typed
 * @param {Schema} schema
 * @returns {Pieces}
 */
export function piecesOf({ value, text, file, entries }, schema) {
  if (typeof file === "string") {
    throw new Error(`Choose ${file} again, or remove it.`);
  }
  if (file !== undefined) {
    return [file];
  }
  if (entries !== undefined) {
    return piecesOfObject(entries.map((entry) => memberOf(entry, schema)));
  }
  if (text !== undefined) {
    return [jsonOfText(text, schema)];
  }
  return value === undefined ? [] : [quoteHugeIntegers(JSON.stringify(value))];
}
