// A window on a session's events. It holds a few pages at most, so a session's length costs nothing.

import { h, put } from "./dom.js";
import { entry, KINDS, streamingEntry } from "./events.js";
import { words } from "./format.js";
import { button, notify } from "./parts.js";

const PAGE = 80;
const MOST = 600;
const AFTER_FOCUS = 30;

export class Timeline {
  #list = h("ol");
  #streams = h("ol", { "aria-live": "off" });
  #earlier = button("Show earlier events", () => this.#extend(this.#showEarlier), "wide");
  #later = button("Show later events", () => this.#extend(this.#showLater), "wide");
  node = h(
    "div.timeline",
    { tabindex: 0, role: "region", "aria-label": "Events" },
    this.#earlier,
    this.#list,
    this.#later,
    this.#streams,
  );
  #read;
  #replay;
  #end = 0; // the seq that the session is shown at
  #through = 0; // how far the window has been read
  #rollbacks = [];
  #flags = [];

  constructor(read, replay) {
    this.#read = async (query) => read({ kinds: KINDS, limit: PAGE, ...query });
    this.#replay = replay;
  }

  /** Shows the session as it stood at `end`, scrolled to `focus` or else to the end. Call it and `grow` in turn. */
  async show(end, focus) {
    const through = focus ? Math.min(focus + AFTER_FOCUS, end) : end;
    const [page, rollbacks] = await Promise.all([
      this.#read({ through, newest_first: true }),
      this.#read({ through: end, kinds: "rollback", limit: 10_000, newest_first: true }),
    ]);
    [this.#end, this.#through, this.#rollbacks] = [end, through, rollbacks.events];
    put(this.#list, this.#entries(page.events.reverse()));
    this.#earlier.hidden = !page.more;
    this.#mark();
    const focused = [...this.#list.children].find((node) => Number(node.dataset.seq) === focus);
    focused?.classList.add("focused");
    // The first window is read before the page is shown, and cannot be scrolled until then.
    new ResizeObserver((_, observer) => {
      if (!this.node.isConnected) return;
      observer.disconnect();
      this.node.scrollTop = focused ? focused.offsetTop - this.node.clientHeight * 0.4 : this.node.scrollHeight;
    }).observe(this.node);
  }

  /** The session has grown. Someone who is reading further up is left where they are. */
  async grow(end) {
    const following = this.#through === this.#end;
    this.#end = end;
    if (!following || (!this.#atBottom() && this.#list.children.length > MOST)) return this.#mark();
    const stick = this.#atBottom();
    const added = await this.#showLater();
    if (added.some(({ kind }) => kind === "redaction") || (stick && this.#through < end)) await this.show(end);
    else if (stick) this.node.scrollTop = this.node.scrollHeight;
  }

  stream(messages) {
    const stick = this.#atBottom();
    put(this.#streams, this.#later.hidden && messages.map(streamingEntry));
    if (stick) this.node.scrollTop = this.node.scrollHeight;
  }

  flag(scores) {
    this.#flags = scores;
    this.#mark();
  }

  #atBottom() {
    return this.node.scrollHeight - this.node.scrollTop - this.node.clientHeight < 60;
  }

  #entries(events) {
    return events.map((event) => entry(event, this.#replay));
  }

  #extend(load) {
    load.call(this).catch((error) => notify(error.message));
  }

  async #showEarlier() {
    const first = this.#list.firstChild;
    const page = await this.#read({ through: first.dataset.seq - 1, newest_first: true });
    if (first !== this.#list.firstChild) return; // the window has moved meanwhile
    const offset = first.offsetTop - this.node.scrollTop;
    this.#list.prepend(...this.#entries(page.events.reverse()));
    this.#earlier.hidden = !page.more;
    while (this.#list.children.length > MOST) {
      this.#through = this.#list.lastChild.dataset.seq - 1;
      this.#list.lastChild.remove();
    }
    this.#mark();
    this.node.scrollTop = first.offsetTop - offset;
  }

  async #showLater() {
    const [after, end] = [this.#through, this.#end];
    const { events, more } = await this.#read({ after, through: end });
    if (after !== this.#through || end > this.#end) return [];
    this.#through = more ? events.at(-1).seq : end;
    this.#rollbacks.push(...events.filter(({ kind }) => kind === "rollback"));
    this.#list.append(...this.#entries(events));
    while (this.#list.children.length > MOST) {
      this.#list.firstChild.remove();
      this.#earlier.hidden = false;
    }
    this.#mark();
    return events;
  }

  #mark() {
    this.#later.hidden = this.#through >= this.#end;
    for (const node of this.#list.children) {
      const seq = Number(node.dataset.seq);
      const flags = this.#flags.filter(({ seqs }) => seqs.includes(seq));
      const undone =
        node.dataset.undoable != null &&
        this.#rollbacks.some((each) => (each.details.to_seq ?? 0) < seq && seq < each.seq);
      node.classList.toggle("flagged", flags.length > 0);
      node.classList.toggle("undone", undone);
      put(
        node.querySelector(".marks"),
        undone && h("span.chip.plain", null, "Rolled back"),
        flags.map(({ name, reason }) => h("span.chip.poor", { title: reason }, words(name))),
      );
    }
  }
}
