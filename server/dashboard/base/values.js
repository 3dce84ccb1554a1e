// Looking into JSON values and lists.

/** @param {unknown} value @returns {value is JsonObject} */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * The [dotted key, value] of everything in an object and the objects within it.
 * @param {JsonObject} object
 * @returns {[string, Json][]}
 */
export function leavesOf(object, prefix = "") {
  return Object.entries(object).flatMap(([key, value]) =>
    isObject(value) ? leavesOf(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

/**
 * Null where there is none.
 * @param {Json} outer
 * @param {string} dottedKey
 */
export function valueAt(outer, dottedKey) {
  let value = outer;
  for (const key of dottedKey.split(".")) {
    value = isObject(value) && Object.hasOwn(value, key) ? value[key] : null;
  }
  return value;
}

/**
 * The dotted keys that a spec's `sweep` varies. An object that is no range holds further keys.
 * @param {Json} sweep
 * @returns {string[]}
 */
export function sweptKeys(sweep, prefix = "") {
  return Object.entries(isObject(sweep) ? sweep : {}).flatMap(([key, values]) => {
    if (isObject(values) && (values.from ?? values.to ?? null) === null) {
      return sweptKeys(values, `${prefix}${key}.`);
    }
    return values === null ? [] : [prefix + key];
  });
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return groups;
}

/**
 * The least and the greatest, of more numbers than Math.min could take.
 * @param {number[]} numbers
 */
export function extremesOf(numbers) {
  return {
    min: numbers.reduce((one, other) => Math.min(one, other), Infinity),
    max: numbers.reduce((one, other) => Math.max(one, other), -Infinity),
  };
}

/** crypto.randomUUID is offered only to pages on HTTPS or loopback. */
export function randomId() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
