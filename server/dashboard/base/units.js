// Quantities for people to read.

/** @param {number} bytes */
export function asBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.max(0, Math.floor(Math.log2(bytes) / 10));
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${units[power]}`;
}

/** @param {number} seconds */
export function asDuration(seconds) {
  /** @type {[number, string][]} */
  const units = [
    [86400, "days"],
    [3600, "h"],
    [60, "min"],
    [1, "s"],
  ];
  const [size, name] = units.find(([unit]) => seconds >= unit) ?? (seconds > 0 ? [1e-3, "ms"] : [1, "s"]);
  return `${Number((seconds / size).toPrecision(3))} ${name}`;
}

/** @param {number} fraction */
export function asPercent(fraction) {
  return `${Math.floor(100 * fraction)}%`;
}

/** @param {number} count @param {string} noun */
export function asCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} number */
export function asNumber(number, digits = 6) {
  const size = Math.abs(number);
  const rounded = Number(number.toPrecision(digits));
  return size >= 1e6 || (size < 1e-3 && size > 0)
    ? rounded.toExponential().replace("+", "")
    : String(rounded);
}

/**
 * How many digits tell apart values that are `step` apart, from `first` to `last`.
 * @param {number} first
 * @param {number} last
 * @param {number} step
 */
export function digitsFor(first, last, step) {
  const largest = Math.max(Math.abs(first), Math.abs(last));
  const digits = Math.floor(Math.log10(largest)) - Math.floor(Math.log10(Math.abs(step))) + 1;
  return Number.isFinite(digits) ? Math.min(Math.max(digits, 1), 17) : 6;
}
