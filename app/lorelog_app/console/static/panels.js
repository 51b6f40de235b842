// The panels beside a session's timeline.

import { chart, legend, roundUp } from "./chart.js";
import { h, link, svg } from "./dom.js";
import { bytes, grade, json, number, scoreValue, words } from "./format.js";
import { button, card, folded, hint } from "./parts.js";

const MOST_TURNS = 12;
const MOST_FORKS = 100;

export function scoresPanel({ score, scores }, show) {
  if (score == null) return card("Scores", null, hint("It is scored when it completes, or has been idle a while."));
  const turns = (seqs) =>
    h(
      "div.chips",
      null,
      seqs.slice(0, MOST_TURNS).map((seq) => button(`Event ${seq}`, () => show(seq), "chip")),
    );
  const row = (each) =>
    h(
      each.flagged ? "li.flagged" : "li",
      { title: each.reason },
      h("div.pair", null, h("span", null, words(each.name)), h("strong", null, scoreValue(each))),
      (each.flagged || each.seqs.length > 0) && [hint(each.reason), turns(each.seqs)],
    );
  return card(
    "Scores",
    h(`strong.overall.${grade(score)}`, null, score.toFixed(2)),
    h("ul.scores", null, scores.map(row)),
  );
}

export function statePanel(state) {
  const slots = Object.entries(state);
  if (!slots.length) return hint("No slots here. Private ones are never shown.");
  return h(
    "dl.slots",
    null,
    slots.map(([name, value]) => [h("dt", null, name), h("dd", null, folded("pre", json(value)))]),
  );
}

export function sizePlot({ after, head, points }, at) {
  const last = points.at(-1);
  const most = Math.max(...points.flatMap(({ messages, state }) => [messages, state]));
  const up = { from: 0, to: roundUp(most), ticks: 2, label: bytes };
  const steps = (name, x, y) =>
    `M${x(after)},${y(points[0][name])}${points.map((point) => `H${x(point.seq)}V${y(point[name])}`).join("")}H${x(head)}`;
  const now = points.findLast(({ seq }) => seq <= (at ?? head)) ?? last;
  return [
    chart({
      title: "Bytes of messages and of state, by event",
      height: 130,
      across: { from: after, to: head, ticks: 1, label: (seq) => `Event ${number(Math.max(seq, 1))}` },
      up,
      marks: (x, y) => [
        svg("path.line.accent", { d: steps("messages", x, y) }),
        svg("path.line.fair", { d: steps("state", x, y) }),
        at > after && svg("line.cursor", { x1: x(at), x2: x(at), y1: y(0), y2: y(up.to) }),
      ],
    }),
    legend(["accent", `Messages ${bytes(now.messages)}`], ["fair", `State ${bytes(now.state)}`]),
  ];
}

/** The whole family. A fork's id starts with its root's. */
export async function forksPanel(api, session) {
  const [root] = session.id.split("~");
  const { sessions, next_page_token: more } = await api.get("sessions", { prefix: `${root}~`, limit: MOST_FORKS });
  if (!sessions.length) return hint("This session has no forks.");
  const member = (id, text) =>
    id === session.id ? h("strong.name", null, text) : h("a.name", { href: link("session", { id }) }, text);
  const branch = ({ id, parent_id: parent, forked_at: seq }) =>
    h(
      "li.pair.branch",
      null,
      member(id, id.slice(root.length + 1)),
      h("a.faint", { href: link("session", { id: parent, seq }), title: parent }, `from event ${seq}`),
    );
  return [
    h("ul", null, h("li.pair", null, member(root, root)), sessions.reverse().map(branch)),
    more && h("a", { href: link("sessions", { prefix: `${root}~` }) }, "See all"),
  ];
}
