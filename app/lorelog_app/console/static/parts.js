// Pieces that several pages use.

import { h, link, put } from "./dom.js";
import { ago, flagsOf, grade, moment, number, shortened, words } from "./format.js";

const LONG_TEXT = 1200;

export const heading = (title, detail, ...tools) =>
  h(
    "div.heading",
    null,
    h("div", null, h("h1", null, title), h("div.detail", null, detail)),
    h("div.tools", null, tools),
  );

export const card = (title, aside, ...body) =>
  h("section.card", { "aria-label": title }, h("header", null, h("h2", null, title), aside), body);

export const chip = (text, tone = "plain") => h(`span.chip.${tone}`, null, text);
export const button = (text, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, text);
export const hint = (...text) => h("p.hint", null, text);
export const empty = (title, ...advice) => h("div.empty", null, h("strong", null, title), h("p", null, advice));

export function failure(error) {
  const titles = { 403: "Your token does not allow this", 404: "Not found", 503: "The service is not answering" };
  const shown = empty(titles[error.status] ?? "Something went wrong", error.message);
  shown.setAttribute("role", "alert");
  return shown;
}

let noticeTimer;
export function notify(text) {
  const notice = put(document.querySelector("#notice"), text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => put(notice), 6000);
}

/** Fills a node with what `load` gives, or with why it failed. A later call for the same node wins. */
export async function loadInto(node, load) {
  const turn = (node.turn = Symbol());
  node.setAttribute("aria-busy", "true");
  const content = await load().catch(failure);
  if (node.turn === turn) put(node, content).removeAttribute("aria-busy");
}

/** A button that adds pages while there are any. `load(token)` shows one, and gives the next one's token. */
export function showMore(token, load) {
  const onclick = async () => {
    more.disabled = true;
    try {
      token = await load(token);
    } catch (error) {
      notify(error.message);
    }
    Object.assign(more, { disabled: false, hidden: !token });
  };
  const more = Object.assign(button("Show more", onclick, "wide"), { hidden: !token });
  return more;
}

/** A form that gives its fields to `submit`. */
export function form(selector, submit, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h(selector, { onsubmit }, fields);
}

export const field = (label, name, value, more) =>
  h("input", { name, value, placeholder: label, "aria-label": label, autocomplete: "off", ...more });

export const select = (label, name, options, chosen, onchange = (event) => event.target.form.requestSubmit()) =>
  h(
    "select",
    { name, "aria-label": label, onchange },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/** Asks before `act` is done, and stays open with the error if that fails. */
export function ask({ title, body, verb, danger, act }) {
  const problem = h("p.problem", { role: "alert" });
  const confirm = h(`button.${danger ? "danger" : "primary"}`, null, verb);
  const submit = async (fields) => {
    confirm.disabled = true;
    try {
      await act(fields);
      dialog.close();
    } catch (error) {
      put(problem, error.message);
      confirm.disabled = false;
    }
  };
  const actions = h(
    "div.actions",
    null,
    button("Cancel", () => dialog.close()),
    confirm,
  );
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    form("form.stack", submit, h("h2", null, title), body, problem, actions),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** Long text is cut until it is asked for. */
export function folded(selector, text) {
  const node = h(selector, { dir: "auto" }, shortened(text, LONG_TEXT));
  const more = `Show all ${number(text.length)} characters`;
  if (text.length > LONG_TEXT) node.append(button(more, () => put(node, text), "inline"));
  return node;
}

export const meter = (share, tone) =>
  h(`span.meter.${tone}`, null, h("span", { style: { width: `${Math.max(share, 0.02) * 100}%` } }));

export function status(session) {
  if (session.failed_hand_offs) return chip("Compaction failed", "poor");
  if (session.sealed) return chip("Sealed");
  return Object.keys(session.runs).length ? chip("Running", "good") : chip("Open", "accent");
}

export function sessionTable(sessions) {
  const columns = ["Score", "Session", "User", "Agent", "Findings", "Events", "Status", "Last write"];
  return h(
    "div.scrolls",
    null,
    h(
      "table",
      null,
      h(
        "thead",
        null,
        h(
          "tr",
          null,
          columns.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h("tbody", null, sessions.map(sessionRow)),
    ),
  );
}

export function sessionRow(session) {
  const { id, score, user } = session;
  const finding = ({ name, reason, seqs }) =>
    h("a.chip.poor", { href: link("session", { id, seq: seqs[0] }), title: reason }, words(name));
  const cells = [
    score == null
      ? h("span.faint", null, "Not yet")
      : h("span.score", null, score.toFixed(2), meter(score, grade(score))),
    h("a.name", { href: link("session", { id }), title: id }, id),
    user && h("a.name.plain", { href: link("memory", { user }), title: user }, user),
    h("span.name.plain", null, session.agent),
    h("span.chips", null, flagsOf(session).map(finding)),
    number(session.head),
    status(session),
    h("time.faint", { title: moment(session.updated_at) }, ago(session.updated_at)),
  ];
  return h(
    "tr",
    null,
    cells.map((cell) => h("td", null, cell)),
  );
}
