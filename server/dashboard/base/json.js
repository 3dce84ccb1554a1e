// JSON text that keeps every digit of an integer, such as a seed. The daemon reads one in a string exactly.

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** @param {number | bigint} limit @param {string} json */
function quoteIntegersAbove(limit, json) {
  /** @param {string} token */
  const isAbove = (token) => /^-?\d+$/.test(token) && BigInt(token.replace("-", "")) > limit;
  return json.replace(STRING_OR_NUMBER, (token) => (isAbove(token) ? `"${token}"` : token));
}

/**
 * An integer that a double cannot hold becomes a string.
 * @param {string} json
 */
export function parseJson(json) {
  return JSON.parse(quoteIntegersAbove(Number.MAX_SAFE_INTEGER, json));
}

/**
 * The same text, but for integers too large for the daemon's parser, which become strings.
 * @param {string} json
 */
export function quoteHugeIntegers(json) {
  return quoteIntegersAbove(2n ** 63n - 1n, json);
}

/** @param {string} text */
export function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
