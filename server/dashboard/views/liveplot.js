// A plot of the last two minutes.

import { axis, datasetOf, mount, seriesColour } from "./chart.js";

const SECONDS = 120;

/** @param {string} description @param {object} yScale @param {AbortSignal} signal */
export function livePlot(description, yScale, signal) {
  const scales = {
    x: axis("seconds ago", { min: 0, max: SECONDS, reverse: true }),
    y: axis(null, { min: 0, ticks: { precision: 0 }, ...yScale }),
  };
  const { node, chart } = mount(description, { datasets: [], scales, hasLegend: true }, signal);
  node.classList.add("low");

  /** @type {Map<string, {time: number, y: number}[]>} */
  const histories = new Map();

  /** @param {[label: string, value: number][]} values The present one of each series. */
  function add(values) {
    const now = performance.now() / 1e3;
    chart.data.datasets = values.map(([label, y], index) => {
      const earlier = (histories.get(label) ?? []).filter(({ time }) => now - time < SECONDS);
      const recent = [...earlier, { time: now, y }];
      histories.set(label, recent);
      const points = recent.map((point) => ({ x: now - point.time, y: point.y }));
      return { ...datasetOf(label, points, seriesColour(index, values.length)), clip: 2 };
    });
    chart.update();
  }
  return { node, add };
}
