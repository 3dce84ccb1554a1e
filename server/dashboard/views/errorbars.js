// Error bars, which Chart.js lacks.

import { extremesOf } from "../base/values.js";

const CAP_PIXELS = 4;

/**
 * The options that make an axis reach the ends of the bars.
 * @param {{y: number, error?: number}[]} points
 * @param {boolean} isLogarithmic
 */
export function roomForErrors(points, isLogarithmic) {
  const ends = points.flatMap(({ y, error }) => (error ? [y - error, y + error] : []));
  const { min, max } = extremesOf(isLogarithmic ? ends.filter((end) => end > 0) : ends);
  return ends.length > 0 ? { suggestedMin: min, suggestedMax: max } : {};
}

/** A plugin. */
export const errorBars = {
  id: "errorBars",

  /** @param {ChartJs} chart @param {{index: number}} drawn */
  afterDatasetDraw({ ctx, data, scales }, { index }) {
    const dataset = data.datasets[index];
    ctx.save();
    ctx.strokeStyle = dataset.borderColor;
    ctx.lineWidth = 1.5;
    ctx.beginPath();
    for (const { x, y, error } of dataset.data) {
      if (error > 0) {
        const across = scales.x.getPixelForValue(x);
        const ends = [Math.max(y - error, scales.y.min), y + error].map((end) =>
          scales.y.getPixelForValue(end),
        );
        ctx.moveTo(across, ends[0]);
        ctx.lineTo(across, ends[1]);
        for (const end of ends) {
          ctx.moveTo(across - CAP_PIXELS, end);
          ctx.lineTo(across + CAP_PIXELS, end);
        }
      }
    }
    ctx.stroke();
    ctx.restore();
  },
};
