// An animated GIF, with the controls that an <img> lacks: to pause it, and to go to any frame.

import { button, contextOf, element, fill } from "../base/dom.js";
import { pause, renewable } from "../base/lifetimes.js";
import { readGif } from "./formats.js";
import { framed } from "./picture.js";

/** @type {View} */
export async function filmView({ blob, name }, signal) {
  const film = await readGif(blob);
  const { width, height, frameCount } = film;
  const screen = element("canvas", {
    class: "picture",
    width,
    height,
    role: "img",
    "aria-label": `The job's ${name}`,
  });
  const position = element("input", {
    type: "range",
    min: 1,
    max: frameCount,
    value: 1,
    "aria-label": "Frame",
  });
  const counter = element("span", { class: "counter quiet" });
  const playOrPause = button("", () => setPlaying(!isPlaying));
  const nextShowing = renewable(signal);
  let isPlaying = false;

  /**
   * Draws the frame that the slider is at.
   * @param {AbortSignal} showing
   */
  async function draw(showing) {
    const number = position.valueAsNumber;
    const frame = await createImageBitmap(film.frameAt(number - 1));
    if (!showing.aborted) {
      contextOf(screen).drawImage(frame, 0, 0);
      fill(counter, `${number} of ${frameCount}`);
    }
    frame.close();
  }

  /** @param {AbortSignal} showing */
  async function play(showing) {
    while (!showing.aborted) {
      await Promise.all([draw(showing), pause(film.delayMs)]);
      await new Promise(requestAnimationFrame); // which waits while the tab is out of view
      if (!showing.aborted) {
        position.valueAsNumber = (position.valueAsNumber % frameCount) + 1;
      }
    }
  }

  /** @param {boolean} plays */
  function setPlaying(plays) {
    isPlaying = plays;
    fill(playOrPause, plays ? "Pause" : "Play");
    (plays ? play : draw)(nextShowing());
  }

  position.addEventListener("input", () => setPlaying(false));
  setPlaying(frameCount > 1 && !matchMedia("(prefers-reduced-motion)").matches);
  const [frame, ...rest] = framed(screen, film, signal);
  return [frame, element("div", { class: "choice player" }, playOrPause, position, counter), rest];
}
