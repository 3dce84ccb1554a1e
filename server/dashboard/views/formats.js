// Finding the parts of the PNG and GIF files that jobs write. The browser decodes the pixels.

/** @typedef {{palette: Uint8Array[], legend: Legend | null}} Colouring */

const PNG_SIGNATURE_BYTES = 8;

const GIF_SCREEN_BYTES = 13;
const GIF_IMAGE_DESCRIPTOR_BYTES = 10;
const GIF_EXTENSION = 0x21;
const GIF_IMAGE = 0x2c;
const GIF_TRAILER = 0x3b;
const GIF_GRAPHIC_CONTROL = 0xf9;
const GIF_COMMENT = 0xfe;

const decoder = new TextDecoder();

/** @param {Uint8Array} bytes */
function coloursOf(bytes) {
  return Array.from({ length: bytes.length / 3 }, (_, shade) => bytes.subarray(3 * shade, 3 * shade + 3));
}

/** @param {ArrayBuffer} buffer @returns {Colouring} */
export function readPng(buffer) {
  const view = new DataView(buffer);

  /** @type {Colouring} */
  const found = { palette: [], legend: null };
  for (let at = PNG_SIGNATURE_BYTES; ; at += 12 + view.getUint32(at)) {
    const type = decoder.decode(new Uint8Array(buffer, at + 4, 4));
    const data = new Uint8Array(buffer, at + 8, view.getUint32(at));
    if (type === "PLTE") {
      found.palette = coloursOf(data);
    } else if (type === "tEXt") {
      found.legend = JSON.parse(decoder.decode(data.subarray(data.indexOf(0) + 1)));
    } else if (type === "IDAT") {
      return found;
    }
  }
}

/**
 * Each of GIF's sub-blocks begins with its length, and an empty one ends them.
 * @param {Uint8Array} bytes
 * @param {number} start
 */
function endOfSubBlocks(bytes, start) {
  let at = start;
  while (bytes[at] > 0) {
    at += 1 + bytes[at];
  }
  return at + 1;
}

/** @param {Uint8Array} bytes @param {number} start */
function textOfSubBlocks(bytes, start) {
  let text = "";
  for (let at = start; bytes[at] > 0; at += 1 + bytes[at]) {
    text += decoder.decode(bytes.subarray(at + 1, at + 1 + bytes[at]));
  }
  return text;
}

/**
 * A job's frames are whole pictures in one palette, so each is a GIF by itself once it has the header.
 * @param {Blob} blob
 */
export async function readGif(blob) {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  const view = new DataView(bytes.buffer);
  const headerBytes = GIF_SCREEN_BYTES + 3 * 2 ** (1 + (bytes[10] & 7));
  const film = {
    width: view.getUint16(6, true),
    height: view.getUint16(8, true),
    palette: coloursOf(bytes.slice(GIF_SCREEN_BYTES, headerBytes)),
    legend: /** @type {Legend | null} */ (null),
    delayMs: 0,
  };

  /** @type {[start: number, end: number][]} */
  const frames = [];
  for (let at = headerBytes, end = 0; bytes[at] === GIF_IMAGE || bytes[at] === GIF_EXTENSION; at = end) {
    const isImage = bytes[at] === GIF_IMAGE;
    end = endOfSubBlocks(bytes, at + (isImage ? GIF_IMAGE_DESCRIPTOR_BYTES + 1 : 2));
    if (isImage) {
      frames.push([at, end]);
    } else if (bytes[at + 1] === GIF_GRAPHIC_CONTROL) {
      film.delayMs = 10 * view.getUint16(at + 4, true);
    } else if (bytes[at + 1] === GIF_COMMENT) {
      film.legend = JSON.parse(textOfSubBlocks(bytes, at + 2));
    }
  }

  /** @param {number} index */
  const frameAt = (index) =>
    new Blob([blob.slice(0, headerBytes), blob.slice(...frames[index]), Uint8Array.of(GIF_TRAILER)]);
  return { ...film, frameCount: frames.length, frameAt };
}
