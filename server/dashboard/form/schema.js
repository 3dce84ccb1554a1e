// What a key's JSON Schema says about how to write its value.

/**
 * The forms that a value may take.
 * @param {Schema} schema
 * @returns {Schema[]}
 */
function formsOf(schema) {
  return schema.anyOf?.flatMap(formsOf) ?? [schema];
}

/** @param {Schema} schema */
export function takesFile(schema) {
  return schema.format === "file" || schema.format === "field";
}

/**
 * The words that it takes among other values, such as "periodic".
 * @param {Schema} schema
 */
export function keywordsOf(schema) {
  return formsOf(schema).flatMap((form) => form.enum ?? []);
}

/**
 * The keys that it takes as an object: fixed `members`, and any other name if there is an `item`. Null if it
 * cannot be an object, or only as a file.
 * @param {Schema} schema
 */
export function keysOf(schema) {
  const forms = takesFile(schema) ? [] : formsOf(schema).filter((form) => form.type === "object");
  if (forms.length === 0) {
    return null;
  }
  return {
    members: new Map(forms.flatMap((form) => Object.entries(form.properties ?? {}))),
    item: forms.map((form) => form.additionalProperties).find(Boolean) || null,
    most: Math.max(...forms.map((form) => form.maxProperties ?? Infinity)),
  };
}

/** @param {Schema} schema @param {string} name @returns {Schema} */
export function innerSchema(schema, name) {
  const keys = keysOf(schema);
  return keys?.members.get(name) ?? keys?.item ?? {};
}
