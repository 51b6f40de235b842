// A frame with axes, drawn again at its real width whenever that changes.

import { h, put, svg } from "./dom.js";

const MARGIN = { left: 52, right: 14, top: 12, bottom: 26 };

/** `across` and `up` each have `from`, `to`, `ticks` (a count of steps) and `label`. `marks(x, y)` draws the data. */
export function chart({ title, height, across, up, marks }) {
  const node = h("div.chart", { style: { height: `${height}px` } });
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width) put(node, frame(contentRect.width));
  }).observe(node);
  return node;

  function frame(width) {
    const x = scale(across, MARGIN.left, width - MARGIN.right);
    const y = scale(up, height - MARGIN.bottom, MARGIN.top);
    const steps = Math.max(1, Math.min(across.ticks, Math.floor(width / 170)));
    const anchor = (at) => (at === 0 ? "start" : at === steps ? "end" : "middle");
    return svg(
      "svg",
      { width, height, role: "group", "aria-label": title },
      ticks(up, up.ticks).map((value) => [
        svg("line.rule", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(value), y2: y(value) }),
        svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, up.label(value)),
      ]),
      ticks(across, steps).map((value, at) =>
        svg("text", { x: x(value), y: height - 6, "text-anchor": anchor(at) }, across.label(value)),
      ),
      marks(x, y),
    );
  }
}

const scale =
  ({ from, to }, start, end) =>
  (value) =>
    start + (end - start) * (to > from ? (value - from) / (to - from) : 0.5);

const ticks = ({ from, to }, steps) => Array.from({ length: steps + 1 }, (_, at) => from + ((to - from) * at) / steps);

/** The least round number that is no smaller. */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 10)));
  return [1, 2, 4, 6, 8, 10].map((step) => step * power).find((round) => round >= value);
}

export const legend = (...entries) =>
  h(
    "span.legend",
    null,
    entries.map(([tone, text]) => h("span", null, h(`i.${tone}`), text)),
  );
