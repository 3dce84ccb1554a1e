// Writes files as one archive in POSIX's ustar format.

const BLOCK_BYTES = 512;

/** The place and the width of each of a header's fields. */
const FIELDS = {
  name: [0, 100],
  mode: [100, 8],
  size: [124, 12],
  mtime: [136, 12],
  checksum: [148, 8],
  type: [156, 1],
  magic: [257, 8],
  folder: [345, 155],
};

const encoder = new TextEncoder();

/** @param {string} path @param {number} size */
function headerOf(path, size) {
  const header = new Uint8Array(BLOCK_BYTES);

  /** @param {keyof FIELDS} field @param {string | number} value A number is written in octal. */
  function put(field, value) {
    const [place, width] = FIELDS[field];
    const bytes = encoder.encode(
      typeof value === "string" ? value : value.toString(8).padStart(width - 1, "0"),
    );
    if (bytes.length > width) {
      throw new Error(`${path} does not fit in a tar file.`);
    }
    header.set(bytes, place);
  }

  const slash = path.lastIndexOf("/");
  put("folder", path.slice(0, slash));
  put("name", path.slice(slash + 1));
  put("mode", 0o644);
  put("size", size);
  put("mtime", Math.floor(Date.now() / 1e3));
  put("type", "0");
  put("magic", "ustar\u000000");
  put("checksum", " ".repeat(FIELDS.checksum[1])); // as it counts towards itself
  put(
    "checksum",
    header.reduce((sum, byte) => sum + byte),
  );
  return header;
}

/** @param {[path: string, content: Blob][]} files Each is in a folder. */
export function tarOf(files) {
  const parts = files.flatMap(([path, content]) => {
    const padding = (BLOCK_BYTES - (content.size % BLOCK_BYTES)) % BLOCK_BYTES;
    return [headerOf(path, content.size), content, new Uint8Array(padding)];
  });
  return new Blob([...parts, new Uint8Array(2 * BLOCK_BYTES)], { type: "application/x-tar" });
}
