// Quantities for people to read.

export function asBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.max(0, Math.floor(Math.log2(bytes) / 10));
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${units[power]}`;
}

export function asDuration(seconds) {
  const units = [
    [86400, "days"],
    [3600, "h"],
    [60, "min"],
    [1, "s"],
  ];
  const [size, name] = units.find(([unit]) => seconds >= unit) ?? (seconds > 0 ? [1e-3, "ms"] : [1, "s"]);
  return `${Number((seconds / size).toPrecision(3))} ${name}`;
}

export function asPercent(fraction) {
  return `${Math.floor(100 * fraction)}%`;
}

export function asNumber(number) {
  const size = Math.abs(number);
  const rounded = Number(number.toPrecision(6));
  return size >= 1e6 || (size < 1e-3 && size > 0)
    ? rounded.toExponential().replace("+", "")
    : String(rounded);
}

/** Any JSON value, on a line or two. */
export function asText(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > 160 ? `${text.slice(0, 160)}…` : text;
}

/** The [dotted key, value] of everything in an object and the objects within it. */
export function leavesOf(object, prefix = "") {
  return Object.entries(object).flatMap(([key, value]) =>
    value?.constructor === Object ? leavesOf(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}
