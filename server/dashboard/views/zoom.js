// A frame in which a picture can be enlarged. It is moved by the browser's own scrolling, or by dragging.

import { button, element } from "../base/dom.js";

const ZOOM_STEP = 2;
const MAX_SCREEN_PIXELS_A_PIXEL = 256;
const FOREGROUND_MARGIN = 1.1;

/** A line of cells is drawn at least this thick. */
const MIN_SIDE = 32;

/**
 * `zoom` is 1 for the whole picture, and (x, y) is the frame's centre, from 0 to 1.
 * @typedef {{zoom: number, x: number, y: number}} Framing
 */

/** @param {HTMLElement} frame */
function dragToScroll(frame) {
  frame.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1 && event.target !== frame) {
      frame.scrollBy(-event.movementX, -event.movementY);
    }
  });
  frame.addEventListener("dragstart", (event) => event.preventDefault());
}

/**
 * A picture with a `foreground` opens on that.
 * @param {HTMLElement} picture
 * @param {{width: number, height: number, foreground?: number[]}} extent In its own pixels.
 * @param {AbortSignal} signal
 */
export function zoomable(picture, { width, height, foreground }, signal) {
  const frame = element("div", { class: "frame", tabindex: 0 }, picture);
  frame.style.aspectRatio = `${width} / ${height}`;
  let zoom = 1;

  /**
   * What the frame goes back to when it is resized; null once the user has zoomed.
   * @type {(() => Framing) | null}
   */
  let fitted = foreground === undefined ? whole : closeUp;

  function wholeScale() {
    return Math.min(frame.offsetWidth / width, frame.offsetHeight / height);
  }

  function whole() {
    return { zoom: 1, x: 0.5, y: 0.5 };
  }

  function closeUp() {
    const [left, top, across, down] = foreground ?? [0, 0, width, height];
    const scale = Math.min(frame.offsetWidth / across, frame.offsetHeight / down) / FOREGROUND_MARGIN;
    return { zoom: scale / wholeScale(), x: (left + across / 2) / width, y: (top + down / 2) / height };
  }

  /**
   * With the point at (clientX, clientY) staying where it is.
   * @param {number} factor
   * @param {{clientX: number, clientY: number}} [anchor]
   */
  function zoomBy(factor, anchor) {
    const [outer, inner] = [frame.getBoundingClientRect(), picture.getBoundingClientRect()];
    const [middleX, middleY] = [outer.left + frame.clientWidth / 2, outer.top + frame.clientHeight / 2];
    const { clientX, clientY } = anchor ?? { clientX: middleX, clientY: middleY };
    const growth = limited(zoom * factor) / zoom;
    show({
      zoom: zoom * growth,
      x: (clientX - inner.left + (middleX - clientX) / growth) / inner.width,
      y: (clientY - inner.top + (middleY - clientY) / growth) / inner.height,
    });
  }

  /** @param {number} wanted */
  function limited(wanted) {
    return Math.max(1, Math.min(wanted, MAX_SCREEN_PIXELS_A_PIXEL / wholeScale()));
  }

  /** @param {Framing} framing */
  function show(framing) {
    zoom = limited(framing.zoom);
    const scale = zoom * wholeScale();
    const [across, down] = [width, height].map((side) => Math.max(side * scale, MIN_SIDE));
    picture.style.width = `${across}px`;
    picture.style.height = `${down}px`;
    picture.style.imageRendering = scale >= 2 ? "pixelated" : "";
    frame.classList.toggle("zoomed", zoom > 1);
    frame.scrollTo(framing.x * across - frame.clientWidth / 2, framing.y * down - frame.clientHeight / 2);
  }

  /** @param {number} factor @param {MouseEvent} [anchor] */
  function zoomByHand(factor, anchor) {
    fitted = null;
    zoomBy(factor, anchor);
  }

  /** @param {() => Framing} framing */
  function fit(framing) {
    fitted = framing;
    show(framing());
  }

  /**
   * A pinch on a touchpad arrives as this too.
   * @param {WheelEvent} event
   */
  function onWheel(event) {
    if (event.ctrlKey) {
      event.preventDefault();
      zoomByHand(ZOOM_STEP ** Math.max(-1, Math.min(-event.deltaY / 50, 1)), event);
    }
  }

  const resizing = new ResizeObserver(() => (fitted === null ? zoomBy(1) : show(fitted())));
  resizing.observe(frame, { box: "border-box" });
  signal.addEventListener("abort", () => resizing.disconnect());
  frame.addEventListener("wheel", onWheel, { passive: false });
  frame.addEventListener("dblclick", (event) => zoomByHand(ZOOM_STEP, event));
  dragToScroll(frame);
  const buttons = [
    button("+", () => zoomByHand(ZOOM_STEP), { "aria-label": "Zoom in" }),
    button("−", () => zoomByHand(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
    button("Whole", () => fit(whole)),
    foreground !== undefined && button("Close-up", () => fit(closeUp)),
  ];
  return { frame, buttons };
}
