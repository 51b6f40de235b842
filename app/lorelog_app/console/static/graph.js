// Entities, joined by the memories that mention them.

import { legend } from "./chart.js";
import { svg } from "./dom.js";
import { TYPES } from "./fact.js";
import { counted, shortened } from "./format.js";
import { hint } from "./parts.js";

const [WIDTH, HEIGHT, PADDING] = [560, 340, 44];
const MOST_ENTITIES = 22;
const MEMORIES_EACH = 4;
const ROUNDS = 250;

/** `around(name)` gives an entity's address, and `choose(id)` shows a memory. */
export function entityGraph({ entities, memories }, { entity, around, choose }) {
  if (!entities.length) return hint("These memories name no people, places or things.");
  const shown = entities.slice(0, MOST_ENTITIES).map((each) => ({ ...each, room: 2.2 }));
  const wanted = new Set(shown.flatMap(({ memory_ids: ids }) => ids.slice(0, MEMORIES_EACH)));
  const dots = memories.filter(({ id }) => wanted.has(id)).map((each) => ({ ...each, room: 1 }));
  const edges = shown.flatMap((named) =>
    dots.filter(({ id }) => named.memory_ids.includes(id)).map((dot) => [named, dot]),
  );
  layOut([...shown, ...dots], edges);
  const graph = svg(
    "svg.graph",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "group", "aria-label": "Entities and their memories" },
    edges.map(([a, b]) => svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y })),
    dots.map(({ id, x, y, type, text }) =>
      svg(`circle.dot.${type}`, { cx: x, cy: y, r: 4.5, onclick: () => choose(id) }, svg("title", null, text)),
    ),
    shown.map(({ name, x, y, memory_ids: ids }) => {
      const r = Math.min(5 + 1.5 * Math.sqrt(ids.length), 13);
      const pull = edges.reduce((sum, [named, dot]) => sum + (named.name === name ? dot.y - y : 0), 0);
      return svg(
        "a.entity",
        { href: around(name), "aria-label": name, "aria-current": name === entity && "true" },
        svg("title", null, `${name}: ${counted(ids.length, "memory", "memories")}`),
        svg("circle", { cx: x, cy: y, r }),
        svg("text", { x, y: pull > 0 ? y - r - 5 : y + r + 13, "text-anchor": "middle" }, shortened(name, 18)),
      );
    }),
  );
  return [graph, legend(...Object.entries(TYPES).filter(([type]) => dots.some((dot) => dot.type === type)))];
}

/** Nodes push each other away and edges pull. It starts from a spiral, so the same graph always looks the same. */
function layOut(nodes, edges) {
  nodes.forEach((node, at) =>
    Object.assign(node, { x: Math.cos(at * 2.4) * (at + 5), y: Math.sin(at * 2.4) * (at + 5) }),
  );
  for (let round = 0; round < ROUNDS; round++) {
    for (const node of nodes) {
      [node.dx, node.dy] = [-node.x * 0.05, -node.y * 0.11];
      for (const other of nodes) {
        const [x, y] = [node.x - other.x, node.y - other.y];
        const push = (20 * node.room * other.room) / (x * x + y * y + 1);
        [node.dx, node.dy] = [node.dx + x * push, node.dy + y * push];
      }
    }
    for (const [a, b] of edges) {
      const [x, y] = [(b.x - a.x) * 0.12, (b.y - a.y) * 0.12];
      [a.dx, a.dy, b.dx, b.dy] = [a.dx + x, a.dy + y, b.dx - x, b.dy - y];
    }
    for (const node of nodes) {
      const share = Math.min(1, (12 * (1 - round / ROUNDS)) / Math.hypot(node.dx, node.dy));
      [node.x, node.y] = [node.x + node.dx * share, node.y + node.dy * share];
    }
  }
  for (const [axis, size] of [
    ["x", WIDTH],
    ["y", HEIGHT],
  ]) {
    const places = nodes.map((node) => node[axis]);
    const [low, high] = [Math.min(...places), Math.max(...places)];
    const stretch = Math.min((size - 2 * PADDING) / (high - low || 1), 3);
    for (const node of nodes) node[axis] = size / 2 + (node[axis] - (low + high) / 2) * stretch;
  }
}
