// The overview, and the list of all sessions.

import { chart, legend } from "./chart.js";
import { go, h, link, svg } from "./dom.js";
import { clock, counted, flagsOf, grade, moment, number, words } from "./format.js";
import { card, empty, field, form, heading, hint, select, sessionRow, sessionTable, showMore } from "./parts.js";

const RECENT = 1000;
const PAGE = 50;
const MEASURES = ["overall", "context_retention", "coherence"];
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

export async function overviewPage({ api, query }) {
  const agent = query.agent || null;
  const measure = MEASURES.includes(query.score) ? query.score : "overall";
  const [recent, worst] = await Promise.all([
    api.get("sessions", { agent, limit: RECENT }),
    api.get("sessions", { agent, limit: 10, worst_first: true }),
  ]);
  const { sessions } = recent;
  if (!sessions.length && !agent) {
    const [demo, bring] = ["lorelog demo", "lorelog import"].map((command) => h("code", null, command));
    const advice = ["Point an agent at this server, or run ", demo, " or ", bring, " with its address as --at."];
    return [heading("Overview"), h("div.card", null, empty("No sessions yet", advice))];
  }
  const scored = sessions.filter(({ score }) => score != null);
  const agents = [...new Set([agent, ...sessions.map((each) => each.agent)])].filter(Boolean).sort();
  const filters = form(
    "form.row",
    (fields) => go("", fields),
    select("Agent", "agent", [["", "All agents"], ...agents.map((name) => [name, name])], agent),
    select(
      "Score",
      "score",
      MEASURES.map((name) => [name, words(name)]),
      measure,
    ),
  );
  const unscored = () =>
    empty("Nothing is scored yet", "A session is scored when it completes, or has been idle a while.");
  const extent = `${recent.next_page_token ? "The newest" : "All"} ${counted(sessions.length, "session")}`;
  return [
    heading("Overview", extent, filters),
    tiles(sessions, scored),
    card(
      "Scores over time",
      legend(["good", "0.8 and up"], ["fair", "0.6 and up"], ["poor", "Below"], ["trend", "Mean"]),
      scored.length ? scoreChart(scored, measure) : unscored(),
    ),
    card(
      "The ten worst sessions",
      h("a", { href: link("sessions", { agent, order: "worst" }) }, "See all"),
      worst.sessions.length ? sessionTable(worst.sessions) : unscored(),
    ),
  ];
}

function tiles(sessions, scored) {
  const tile = (label, value, detail) => h("div.card.tile", null, hint(label), h("strong", null, value), hint(detail));
  const flagged = scored.filter((session) => flagsOf(session).length);
  const causes = Map.groupBy(flagged.flatMap(flagsOf), ({ name }) => name);
  const [commonest] = [...causes].sort(([, a], [, b]) => b.length - a.length);
  const open = sessions.filter(({ sealed }) => !sealed);
  const running = open.filter(({ runs }) => Object.keys(runs).length);
  const total = (name) => sessions.reduce((sum, session) => sum + session[name], 0);
  return h(
    "div.tiles",
    null,
    tile(
      "Mean score",
      scored.length ? mean(scored.map(({ score }) => score)).toFixed(2) : "–",
      `${number(scored.length)} scored`,
    ),
    tile(
      "Flagged",
      number(flagged.length),
      commonest ? `Most often: ${words(commonest[0]).toLowerCase()}` : "No findings",
    ),
    tile("Open", number(open.length), `${number(running.length)} with a live run`),
    tile("Awaiting compaction", number(total("pending_hand_offs")), counted(total("failed_hand_offs"), "dead letter")),
  );
}

function scoreChart(sessions, measure) {
  const points = sessions
    .map(({ id, score, scores, updated_at }) => ({
      id,
      time: Date.parse(updated_at),
      value: scores.find(({ name }) => name === measure)?.value ?? score,
    }))
    .sort((a, b) => a.time - b.time);
  const [from, to] = [points[0].time, points.at(-1).time];
  const bins = Math.min(24, Math.ceil(points.length / 6));
  const groups = Map.groupBy(points, ({ time }) => Math.floor(((time - from) / (to - from + 1)) * bins));
  const trend = [...groups.values()].map((group) =>
    ["time", "value"].map((name) => mean(group.map((each) => each[name]))),
  );
  return chart({
    title: `${words(measure)} score of each session, by its last write`,
    height: 220,
    across: { from, to, ticks: 6, label: to - from < 3_600_000 ? clock : moment },
    up: { from: 0, to: 1, ticks: 4, label: (value) => value.toFixed(2) },
    marks: (x, y) => [
      points.map(({ id, time, value }) =>
        svg(
          "a",
          { href: link("session", { id }), tabindex: -1 },
          svg(
            `circle.dot.${grade(value)}`,
            { cx: x(time), cy: y(value), r: 4 },
            svg("title", null, `${id}: ${value.toFixed(2)}`),
          ),
        ),
      ),
      svg("polyline.line.trend", { points: trend.map(([time, value]) => `${x(time)},${y(value)}`).join(" ") }),
    ],
  });
}

export async function sessionsPage({ api, query }) {
  const { prefix, user, agent, order } = query;
  const asked = { prefix, user, agent, worst_first: order === "worst", limit: PAGE };
  const page = await api.get("sessions", asked);
  const table = sessionTable(page.sessions);
  const more = showMore(page.next_page_token, async (page_token) => {
    const next = await api.get("sessions", { ...asked, page_token });
    table.querySelector("tbody").append(...next.sessions.map(sessionRow));
    return next.next_page_token;
  });
  const filters = form(
    "form.row",
    (fields) => go("sessions", fields),
    field("Id starts with", "prefix", prefix, { type: "search" }),
    field("User", "user", user),
    field("Agent", "agent", agent),
    select(
      "Order",
      "order",
      [
        ["", "Newest first"],
        ["worst", "Worst first"],
      ],
      order,
    ),
    h("button.primary", null, "Filter"),
  );
  const none = empty(
    "No sessions match",
    "Users and agents are matched exactly. Worst first lists only scored sessions.",
  );
  return [heading("Sessions", "", filters), h("div.card", null, page.sessions.length ? [table, more] : none)];
}
