// The session page: its timeline, the slider that replays it, and the panels beside them.

import { coalesced, h, keepPlace, link, put } from "./dom.js";
import { counted, flagsOf, moment, number } from "./format.js";
import { forksPanel, scoresPanel, sizePlot, statePanel } from "./panels.js";
import { button, card, chip, heading, loadInto, notify, status } from "./parts.js";
import { Timeline } from "./timeline.js";

const PLOT_EVERY_MS = 3000;
const CONNECTION = { live: ["Live", "good"], reconnecting: ["Reconnecting", "fair"], failed: ["Disconnected", "poor"] };
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function sessionPage({ api, query, signal }) {
  const remote = api.session(query.id);
  const get = (part, asked) => api.get(`sessions/${encodeURIComponent(remote.id)}${part}`, asked);
  let session = await get("");
  const within = (seq) => (Number.isInteger(+seq) && seq >= 1 ? Math.min(seq, session.head) : null);
  let at = within(query.at); // null follows the head
  let focus = within(query.seq);
  let moved = false;
  let sizes;
  let connection;

  const [top, scores, state, plot, forks] = ["div", "div", "div", "div", "div"].map((tag) => h(tag));
  const timeline = new Timeline(
    (asked) => get("/events", asked),
    (seq) => move(seq, null),
  );
  const position = h("output");
  const slider = h("input", {
    type: "range",
    min: 1,
    "aria-label": "Replay to event",
    oninput: () => move(+slider.value, null),
  });
  const latest = button("Latest", () => move(null, null));
  const reported = (work) => coalesced(() => (signal.aborted ? null : work().catch((error) => notify(error.message))));

  function drawSession() {
    put(top, summary(session, connection));
    put(
      scores,
      scoresPanel(session, (seq) => move(null, seq)),
    );
    timeline.flag(flagsOf(session));
    drawPosition();
  }

  function drawPosition() {
    Object.assign(slider, { max: session.head }).value = at ?? session.head;
    put(position, h("strong", null, number(at ?? session.head)), ` of ${number(session.head)}`);
    latest.disabled = at == null;
    if (sizes) put(plot, sizePlot(sizes, at));
  }

  const drawState = () => loadInto(state, async () => statePanel((await get("/state", { at })).state));
  const drawEvents = reported(() => {
    const drawn = moved ? timeline.show(at ?? session.head, focus) : at == null && timeline.grow(session.head);
    moved = false;
    return Promise.all([drawn, drawState()]);
  });

  function move(to, seq) {
    [at, focus, moved] = [to < session.head ? to : null, seq, true];
    drawPosition();
    drawEvents();
    keepAddress();
  }

  // Browsers refuse an address that changes as often as a dragged slider does.
  const keepAddress = reported(async () => {
    keepPlace("session", { id: session.id, at, seq: focus });
    await pause(350);
  });

  const drawSizes = reported(async () => {
    await loadInto(plot, async () => sizePlot((sizes = await get("/sizes")), at));
    await pause(PLOT_EVERY_MS);
  });

  const refresh = reported(async () => {
    const { head } = session;
    session = await get("");
    drawSession();
    if (session.head > head) {
      if (at == null) await drawEvents();
      drawSizes();
    }
    await pause(session.sealed ? 1000 : 200);
    if (session.sealed && session.pending_hand_offs) refresh(); // a watch ends at the seal, before the scores come
  });

  function onChange(view) {
    const changed = connection !== view.status;
    connection = view.status;
    if (view.error) notify(view.error.message);
    timeline.stream(at == null ? view.messages.slice(-50).filter(({ streaming }) => streaming) : []);
    if (changed || view.seq > session.head) refresh();
  }

  await Promise.all([timeline.show(at ?? session.head, focus), drawState()]);
  drawSession();
  drawSizes();
  loadInto(forks, () => forksPanel(api, session));
  if (session.sealed) {
    if (session.pending_hand_offs) refresh();
  } else if (!signal.aborted) {
    signal.addEventListener("abort", remote.watch(onChange).close);
  }

  return [
    top,
    h(
      "div.split",
      null,
      h(
        "section.card.replay",
        { "aria-label": "Timeline" },
        h("div.scrubber", null, h("h2", null, "Replay"), slider, position, latest),
        timeline.node,
      ),
      h("aside", null, scores, card("Size", null, plot), card("Forks", null, forks), card("State", null, state)),
    ),
  ];
}

function summary(session, connection) {
  const { id, user, agent } = session;
  const facts = [
    status(session),
    CONNECTION[connection] && chip(...CONNECTION[connection]),
    user && h("span", null, "User ", h("a", { href: link("sessions", { user }) }, user)),
    agent && h("span", null, "Agent ", h("a", { href: link("sessions", { agent }) }, agent)),
    h("span", null, counted(session.head, "event")),
    h("span", null, `Began ${moment(session.created_at)}`),
  ];
  return heading(id, facts, user && h("a.button", { href: link("memory", { user }) }, "This user's memory"));
}
