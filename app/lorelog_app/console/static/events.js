// One event as an entry of the timeline.

import { h } from "./dom.js";
import { clock, counted, json, moment, shortened, words } from "./format.js";
import { chip, folded } from "./parts.js";

const NOTES = {
  created: ({ parent_id }) => (parent_id ? `Forked from ${parent_id}` : "Session created"),
  state: ({ name, deleted, private: hidden }) =>
    hidden ? "A private slot changed" : `${deleted ? "Deleted" : "Set"} slot ${name}`,
  step: ({ name, key, phase, error }) => `Step ${name || key} ${phase}${error ? `: ${error}` : ""}`,
  run: ({ phase }, { author }) => `Run of ${author} ${phase.replace("_", " ")}`,
  control: ({ steer, cancel, approval }, { data }) => {
    if (steer) return `Steered: ${data}`;
    if (cancel) return "Asked to cancel the run";
    return approval ? `A call was ${approval.approved ? "approved" : "refused"}` : "Asked for approval";
  },
  checkpoint: ({ name }) => `Checkpoint ${name}`,
  rollback: ({ to_seq = 0 }) => `Rolled back to event ${to_seq}`,
  framework: ({ framework }) => `Data of ${framework}`,
  summary: ({ through_seq }) => `Summary through event ${through_seq}`,
  note: ({ memory_ids: ids }) =>
    ids ? `Recalled ${counted(ids.length, "memory", "memories")} into the context` : "Context built",
  boundary: ({ reason }) => `Context boundary: ${reason}`,
  sealed: ({ expired }) => (expired ? "Sealed at the end of its lifetime" : "Completed"),
  hand_off: ({ range }) => `Handed off events ${range.first} to ${range.last}`,
  compacted: ({ outcome, claims = 0, error }) =>
    outcome === "done" ? `Compacted into ${counted(claims, "claim")}` : `Compaction failed: ${error}`,
  redaction: () => "Recalled text was forgotten",
  redacted: () => "Forgotten",
};

/** All but deltas, which their message repeats. */
export const KINDS = ["message", ...Object.keys(NOTES)].join();

/** `replay(seq)` is called when its number is pressed. */
export function entry(event, replay) {
  const { seq, kind, view } = event;
  const place = h("button.seq", { type: "button", title: "Replay to here", onclick: () => replay(seq) }, seq);
  const body = kind === "message" ? message(event) : note(event);
  const role = kind === "message" ? (view.results.length && !view.text ? "tool" : view.role) : "note";
  const attributes = { "data-seq": seq, "data-role": role, "data-undoable": kind === "message" || kind === "state" };
  return h("li.entry", attributes, place, h("div.body", null, body, h("div.marks")));
}

export const streamingEntry = ({ author, text }) =>
  h(
    "li.entry.streaming",
    { "data-role": "assistant" },
    h("span.seq"),
    h(
      "div.body",
      null,
      h("div.who", null, h("strong", null, author || "Assistant")),
      h("div.said", { dir: "auto" }, text),
    ),
  );

function message({ view, time, details, data }) {
  const who = view.speaker || (view.results.length && !view.text ? "Tool" : words(view.role));
  const said = view.text || view.reasoning || view.calls.length || view.results.length;
  const oneLine = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
  return [
    h(
      "div.who",
      null,
      h("strong", null, who),
      details.pinned && chip("Pinned"),
      details.partial && chip("Cut short", "fair"),
      h("time", { title: `Stored ${moment(time)}` }, details.said_at ? moment(details.said_at) : clock(time)),
    ),
    view.reasoning && disclosure("Reasoning", () => view.reasoning),
    view.text && (view.role === "system" ? disclosure(view.text, () => view.text) : folded("div.said", view.text)),
    view.calls.map((call) =>
      disclosure(
        [h("b", null, call.name), " ", shortened(oneLine(call.arguments), 200)],
        () => json(call.arguments),
        "call",
      ),
    ),
    view.results.map(({ text, is_error }) =>
      disclosure(text || "(empty)", () => text, is_error ? "call.failed" : "call"),
    ),
    !said && disclosure("A message with no text", () => json(data)),
  ];
}

function note(event) {
  const { kind, details, data } = event;
  return disclosure(NOTES[kind]?.(details, event) ?? words(kind), () => json({ ...details, data }));
}

/** What it hides is drawn only when it is opened. */
function disclosure(summary, content, kind = "plain") {
  const ontoggle = () => node.children.length === 1 && node.append(folded("pre", content()));
  const shown = typeof summary === "string" ? shortened(summary, 240) : summary;
  const node = h(`details.${kind}`, { ontoggle }, h("summary", null, shown));
  return node;
}
