// One memory: its quotes, its history, and the ways to mend it.

import { h, link } from "./dom.js";
import { day } from "./format.js";
import { ask, button, chip, folded, hint, meter, notify } from "./parts.js";

export const TYPES = { semantic: "Fact", preference: "Preference", episodic: "Episode", procedural: "Skill" };

// A convention may mean the opposite without its heading, such as "Never".
export const headlineOf = ({ heading, text }) => (heading ? `${heading}: ${text}` : text);

export const marksOf = ({ type, pinned, current, shared }) => [
  chip(TYPES[type], type),
  pinned && chip("Pinned", "accent"),
  shared && chip("Shared"),
  !current && chip("Superseded"),
];

/** `changed(id)` draws the page again with that memory chosen. */
export async function factPanel(api, id, { choose, changed }) {
  const path = `memories/${encodeURIComponent(id)}`;
  const [memory, history] = await Promise.all([api.get(path), api.get(`${path}/history`)]);
  const pin = async () => {
    try {
      await api.post(`${path}/pin`, { pinned: !memory.pinned });
      notify(memory.pinned ? "Unpinned." : "Pinned: it will not fade.");
      await changed(id);
    } catch (error) {
      notify(error.message);
    }
  };
  return [
    h(
      "div.pair",
      null,
      h("span.chips", null, marksOf(memory)),
      h("span.score.faint", null, "Strength", meter(memory.strength, "accent")),
    ),
    folded(memory.text.length > 140 ? "p.statement.long" : "p.statement", headlineOf(memory)),
    memory.steps && folded("pre", memory.steps),
    h(
      "div.row",
      null,
      memory.current && [
        button("Correct", () => correct(api, path, memory, changed)),
        button(memory.pinned ? "Unpin" : "Pin", pin),
      ],
      button("Forget", () => forget(api, memory, changed), "wary"),
    ),
    h("h3", null, "Quotes"),
    memory.sources.toReversed().map(quote),
    h("h3", null, "History"),
    h(
      "ol.history",
      null,
      history.memories.map((each) => version(each, id, choose)),
    ),
  ];
}

function quote({ quote, speaker, said_at: said, session_id: id, seq, document }) {
  const where = id
    ? h("a", { href: link("session", { id, seq }) }, `${id}, event ${seq}`)
    : document || "Given directly";
  const caption = h("figcaption", null, [speaker, day(said)].filter(Boolean).join(" · "), " · ", where);
  return h("figure", null, folded("blockquote", quote), caption);
}

function version({ id, text, current, sources, superseded_at: until }, shown, choose) {
  const since = sources.length ? day(sources[0].said_at) : "";
  return h(
    current ? "li.current" : "li",
    null,
    id === shown ? h("span.text", { dir: "auto" }, text) : button(text, () => choose(id), "inline.text"),
    hint(current ? `Current, since ${since}` : `${since} until ${day(until)}`),
  );
}

function correct(api, path, memory, changed) {
  const area = (name, label) =>
    h("textarea", { name, "aria-label": label, rows: 4, required: name === "text" }, memory[name]);
  const attempt = crypto.getRandomValues(new Uint32Array(4)).join("-"); // so that a retry corrects once
  ask({
    title: "Correct this memory",
    body: [
      hint("The old wording stays in its history."),
      area("text", "Text"),
      memory.type === "procedural" && area("steps", "Steps"),
    ],
    verb: "Save",
    async act(fields) {
      const corrected = await api.post(`${path}/correct`, { ...fields, id: attempt });
      notify("Corrected.");
      await changed(corrected.id);
    },
  });
}

function forget(api, memory, changed) {
  ask({
    title: "Forget this memory?",
    body: [
      folded("blockquote", headlineOf(memory)),
      hint(
        "It is erased with its quotes and copies, for good. What it replaced may become current again. Its sessions stay.",
      ),
    ],
    verb: "Forget",
    danger: true,
    async act() {
      await api.post("forget", { memory: memory.id });
      notify("Forgotten.");
      await changed();
    },
  });
}
