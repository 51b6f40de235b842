// The memory page: whose memories, a search or a list of them, and the one that is chosen.

import { go, h, keepPlace, link } from "./dom.js";
import { factPanel, headlineOf, marksOf, TYPES } from "./fact.js";
import { counted, day, words } from "./format.js";
import { entityGraph } from "./graph.js";
import { card, empty, field, form, heading, hint, loadInto, select, showMore } from "./parts.js";

const PAGE = 50;
const SEARCH_BUDGET = 1500;

export async function memoryPage({ api, me, query, signal }) {
  const fleet = query.of === "agent";
  const name = query.user || me.user;
  const { q, type, entity } = query;
  const filters = form(
    "form.row.search",
    (fields) => go("memory", fields),
    select(
      "Whose",
      "of",
      [
        ["", "User"],
        ["agent", "Agent's fleet"],
      ],
      query.of,
      () => {},
    ),
    field("Name", "user", name, { required: true, autofocus: !name }),
    field("Ask as an agent would: where does she live?", "q", q, { type: "search", "aria-label": "Search" }),
    select("Type", "type", [["", "All types"], ...Object.entries(TYPES), ["history", "With superseded"]], type),
    h("button.primary", null, "Search"),
  );
  const top = [heading("Memory", name ? `What agents know about ${name}, and where it was said` : ""), filters];
  if (!name) return [top, await chooser(api)];

  const whose = fleet ? { agent: name } : { user: name };
  const [list, detail, graph] = [h("div"), h("div.card.fact"), h("div")];

  function choose(id) {
    if (!signal.aborted) keepPlace("memory", { ...query, id });
    for (const node of list.querySelectorAll(".memory")) node.ariaCurrent = node.dataset.id === id ? "true" : null;
    const none = empty("No memory is chosen", "Choose one to see its quotes and its history.");
    return loadInto(detail, async () => (id ? factPanel(api, id, { choose, changed: draw }) : none));
  }

  async function found() {
    const types = Object.hasOwn(TYPES, type) ? type : null;
    if (q) return api.post("recall", { ...whose, query: q, budget: SEARCH_BUDGET, types: types && [types] });
    if (entity) {
      const { entities, memories } = await api.get("entities", { ...whose, around: entity });
      const ids = entities.find((each) => each.name === entity)?.memory_ids ?? [];
      return { memories: memories.filter(({ id }) => ids.includes(id)) };
    }
    const page = (page_token) =>
      api.get("memories", { ...whose, types, history: type === "history", limit: PAGE, page_token });
    return { ...(await page()), page };
  }

  async function draw(id) {
    loadInto(graph, async () => {
      const around = (name) => link("memory", { of: query.of, user: query.user, entity: name });
      return entityGraph(await api.get("entities", { ...whose, around: entity }), { entity, around, choose });
    });
    await loadInto(list, async () => {
      const result = await found();
      id ??= result.memories[0]?.id;
      return results(result, Boolean(q), choose);
    });
    await choose(id);
  }

  await draw(query.id);
  const everything = (q || entity) && h("a", { href: link("memory", { of: query.of, user: query.user }) }, "Show all");
  const title = q ? "Best matches" : entity ? `Memories of ${entity}` : "Memories";
  return [
    top,
    h("div.split.even", null, card(title, everything, list), h("aside", null, detail, card("Entities", null, graph))),
  ];
}

/** Memory has no list of its users, so these are those of the newest sessions. */
async function chooser(api) {
  const { sessions } = await api.get("sessions", { limit: 200 }).catch(() => ({ sessions: [] }));
  const users = [...new Set(sessions.map(({ user }) => user).filter(Boolean))].slice(0, 40);
  const links = h(
    "span.chips",
    null,
    users.map((user) => h("a.chip.accent", { href: link("memory", { user }) }, user)),
  );
  return h("div.card", null, empty("Whose memory?", users.length ? links : "Name a user above."));
}

function results({ memories, partial, page, next_page_token: token }, searched, choose) {
  if (!memories.length) {
    return empty(
      "Nothing here",
      searched ? "No memory bears on that." : "Memories appear once a session has been compacted.",
    );
  }
  const items = (some) => some.map((memory) => item(memory, choose));
  const list = h("ul.memories", null, items(memories));
  const more = showMore(token, async (page_token) => {
    const next = await page(page_token);
    list.append(...items(next.memories));
    return next.next_page_token;
  });
  return [partial && hint("The index could not be used in full, so something may be missing."), list, more];
}

function item(memory, choose) {
  const said = memory.sources.at(-1)?.said_at;
  const reasons = Object.entries(memory.reasons).filter(([, weight]) => Math.abs(weight) >= 0.05);
  const reason = ([name, weight]) =>
    h(weight > 0 ? "span.for" : "span", null, `${words(name)} ${weight > 0 ? "+" : "−"}${Math.abs(weight).toFixed(1)}`);
  return h(
    "li",
    null,
    h(
      "button.memory",
      { type: "button", "data-id": memory.id, onclick: () => choose(memory.id) },
      h("span.text", { dir: "auto" }, headlineOf(memory)),
      h(
        "span.chips",
        null,
        marksOf(memory),
        h("span.faint", null, [said && day(said), counted(memory.mentions, "mention")].filter(Boolean).join(" · ")),
      ),
      reasons.length > 0 &&
        h("span.reasons", { title: "Why it ranked here: the parts of its score" }, reasons.map(reason)),
    ),
  );
}
