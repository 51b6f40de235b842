// A browser's client for the lorelog gateway, with no dependencies. docs/live.md is the manual.

const SILENCE_MS = 45_000; // the gateway sends a heartbeat every 15 s
const PATIENCE_MS = 30_000;

export class LorelogError extends Error {
  constructor({ status, reason, message, metadata = {} }) {
    super(message);
    Object.assign(this, { name: "LorelogError", status, reason, metadata });
  }

  /** Whether the same request may succeed later. */
  get passing() {
    return [429, 502, 503, 504].includes(this.status);
  }
}

const unreachable = (why) => new LorelogError({ status: 503, reason: "UNAVAILABLE", message: `no answer: ${why}` });

/** `token` is a string, or a function that gives the current one. It is called again for each connection. */
export function connect(options = {}) {
  return new Client(options);
}

class Client {
  #base;
  #token;
  #tenant;

  constructor({ url = new URL("..", import.meta.url), token, tenant }) {
    this.#base = new URL(String(url).replace(/\/?$/, "/v1/"), globalThis.location?.href);
    this.#token = token;
    this.#tenant = tenant;
  }

  session(id) {
    return new Session(this, id);
  }

  /** Any JSON route, by its path after /v1/. It is tried again for up to 30 s while the gateway is away. */
  get(path, query) {
    return this.#call(this.url(path, query), {});
  }

  post(path, body = {}) {
    const headers = { "content-type": "application/json" };
    return this.#call(this.url(path), { method: "POST", headers, body: JSON.stringify(body) });
  }

  url(path, query = {}) {
    const url = new URL(path, this.#base);
    for (const [name, value] of Object.entries({ ...query, tenant: this.#tenant })) {
      if (value != null) url.searchParams.set(name, value);
    }
    return url;
  }

  async token() {
    try {
      return (typeof this.#token === "function" ? await this.#token() : this.#token)?.trim();
    } catch (error) {
      throw unreachable(`there is no token yet (${error})`);
    }
  }

  async fetch(url, init) {
    const token = await this.token();
    const headers = { ...init.headers, ...(token && { authorization: `Bearer ${token}` }) };
    const response = await fetch(url, { ...init, headers }).catch(lost);
    if (response.ok) return response;
    const { status, statusText } = response;
    const body = await response.json().catch(() => ({}));
    throw new LorelogError(body.error ?? { status, reason: "UNKNOWN", message: `HTTP ${status} ${statusText}` });
  }

  async #call(url, init) {
    const deadline = Date.now() + PATIENCE_MS;
    for (let attempt = 0; ; attempt++) {
      try {
        const response = await this.fetch(url, { ...init, signal: AbortSignal.timeout(PATIENCE_MS) });
        return await response.json().catch(lost);
      } catch (error) {
        if (!error.passing || Date.now() > deadline) throw error;
        await pause(attempt, error);
      }
    }
  }
}

class Session {
  #client;
  #path;

  constructor(client, id) {
    if (!id || id === "." || id === "..") throw new TypeError(`a URL cannot name the session "${id}"`);
    this.id = id;
    this.#client = client;
    this.#path = `sessions/${encodeURIComponent(id)}`;
  }

  /** Creates it, unless it exists. */
  open(fields = {}) {
    return this.#client.post("sessions", { ...fields, id: this.id });
  }

  /** Takes text, or a user's message in a provider's shape. Like the three below, it gives the event's seq. */
  send(said, fields) {
    const content = typeof said === "string" ? { text: said } : { message: said };
    return this.#command("send", { ...content, said_at: localTime(new Date()), ...fields });
  }

  steer(text) {
    return this.#command("steer", { text });
  }

  cancel(runId) {
    return this.#command("cancel", { run_id: runId });
  }

  approve(key, approved = true) {
    return this.#command("approve", { key, approved });
  }

  /** Calls `onChange(view)` whenever the view changes, and returns the view. `view.close()` stops it. */
  watch(onChange, { transport = "websocket", onEvent } = {}) {
    const view = new View();
    const closing = new AbortController();
    view.close = () => closing.abort();
    const changed = (fields) => {
      Object.assign(view, fields);
      if (!closing.signal.aborted) guarded(onChange, view);
    };
    this.#follow(view, changed, onEvent, TRANSPORTS[transport], closing.signal);
    return view;
  }

  async #command(name, fields) {
    return (await this.#client.post(`${this.#path}/${name}`, { id: randomId(), ...fields })).seq;
  }

  async #follow(view, changed, onEvent, transport, closed) {
    for (let attempt = 0; !closed.aborted; attempt++) {
      const connection = new AbortController();
      const drop = () => connection.abort();
      let silence;
      closed.addEventListener("abort", drop, { signal: connection.signal });
      globalThis.addEventListener?.("offline", drop, { signal: connection.signal });
      const heard = (events = []) => {
        clearTimeout(silence);
        silence = setTimeout(drop, SILENCE_MS);
        if (connection.signal.aborted || (!events.length && view.status === "live")) return;
        attempt = 0;
        for (const event of events) {
          view.apply(event);
          if (onEvent) guarded(onEvent, event);
        }
        changed({ status: "live" });
        if (view.outdated) drop();
      };
      try {
        if (view.outdated) {
          view.reset(await this.#client.get(`${this.#path}/snapshot`));
          changed({});
        }
        silence = setTimeout(drop, SILENCE_MS);
        const place = { after: view.seq, incarnation: view.incarnation };
        await transport(this.#client, this.#path, place, heard, connection.signal);
        if (!view.outdated) return changed({ status: "ended" });
      } catch (error) {
        // A token that ran out while in use may have a successor. One that is refused at the start ends the watch.
        const passing = error.passing || error.metadata?.expired || error.reason === "LIMIT"; // of watchers
        if (!passing) return changed({ status: "failed", error });
        if (view.outdated && view.status === "live") continue;
        changed({ status: "reconnecting" });
        await pause(attempt, error);
      } finally {
        clearTimeout(silence);
        drop();
      }
    }
  }
}

/** A session as a page shows it: a fold over its events. */
class View {
  status = "connecting";
  error = null;
  seq = 0;
  incarnation = null;
  messages = [];
  state = Object.create(null);
  runs = Object.create(null);
  approvals = [];
  outdated = true; // a snapshot is due: at the start, and after a rollback
  #streams = new Map();

  reset({ session, state, events }) {
    Object.assign(this, { messages: [], approvals: [], outdated: false });
    this.#streams.clear();
    for (const event of events) this.apply(event);
    this.seq = session.head;
    this.incarnation = session.incarnation;
    this.state = Object.assign(Object.create(null), state);
    this.runs = Object.assign(Object.create(null), session.runs);
  }

  apply(event) {
    const { kind, details, data, author } = event;
    this.seq = event.seq;
    if (kind === "delta") {
      if (!this.#streams.has(details.stream_id)) {
        this.#streams.set(details.stream_id, this.#add(event, { role: "assistant", streaming: true }));
      }
      this.#streams.get(details.stream_id).text += data;
    } else if (kind === "message") {
      const message = this.#streams.get(details.stream_id) ?? this.#add(event, {});
      this.#streams.delete(details.stream_id);
      Object.assign(message, event.view, { streaming: false, partial: Boolean(details.partial), data });
      this.approvals = this.approvals.filter(({ key }) => key !== details.call_key);
    } else if (kind === "control") {
      this.#control(event);
    } else if (kind === "state" && !details.private) {
      if (details.deleted) delete this.state[details.name];
      else this.state[details.name] = data;
    } else if (kind === "run") {
      if (details.phase === "started") this.runs[author] = event.run_id;
      else delete this.runs[author];
    } else if (kind === "rollback") {
      this.outdated = true;
    }
  }

  #control(event) {
    const { steer, approval_request: request, approval, cancel } = event.details;
    if (steer) this.#add(event, { role: "user", text: event.data, steering: true });
    if (request) this.approvals = [...this.approvals, { ...event.data, key: request.call_key, runId: event.run_id }];
    if (approval) this.approvals = this.approvals.filter(({ key }) => key !== approval.call_key);
    if (cancel) this.approvals = this.approvals.filter(({ runId }) => runId !== cancel.run_id);
  }

  #add({ seq, id, author, run_id: runId, details }, fields) {
    const blank = { text: "", calls: [], results: [], streaming: false, partial: false };
    const message = { id: details.stream_id || id || `seq-${seq}`, seq, author, runId, ...blank, ...fields };
    this.messages.push(message);
    return message;
  }
}

// Each resolves when the session is sealed, and otherwise rejects.
const TRANSPORTS = {
  async websocket(client, path, place, heard, signal) {
    const url = client.url(`${path}/socket`, place);
    url.protocol = url.protocol.replace("http", "ws");
    const token = await client.token();
    if (signal.aborted) throw unreachable("the connection was dropped");
    const socket = new WebSocket(url, ["lorelog", ...(token ? [`lorelog.bearer.${token}`] : [])]);
    return new Promise((resolve, reject) => {
      socket.onclose = () => reject(unreachable("the connection ended"));
      signal.addEventListener("abort", () => socket.onclose(socket.close()));
      socket.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        if (message.type === "failure") reject(new LorelogError(message.error));
        else if (message.type === "end") resolve();
        else heard(message.events);
      };
    });
  },

  async sse(client, path, place, heard, signal) {
    const response = await client.fetch(client.url(`${path}/stream`, place), { signal });
    if (response.status === 204) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let unread = ""; ; ) {
      const { done, value } = await reader.read().catch(lost);
      if (done) throw unreachable("the connection ended");
      const blocks = (unread + value).split("\n\n").map((block) => block.split("\n"));
      unread = blocks.pop().join("\n");
      const dataOf = (lines) => JSON.parse(lines[1].slice("data: ".length));
      heard(blocks.filter(([first]) => first.startsWith("id: ")).map(dataOf));
      const last = blocks.find(([first]) => first.startsWith("event: "));
      if (last?.[0] === "event: end") return;
      if (last) throw new LorelogError(dataOf(last));
    }
  },
};

function lost(error) {
  throw unreachable(error.message);
}

/** A fault in the page's own callback is reported, and does not end the watch. */
function guarded(callback, value) {
  try {
    callback(value);
  } catch (error) {
    setTimeout(() => {
      throw error;
    });
  }
}

function pause(attempt, error) {
  const asked = Number(error.metadata?.retry_after_us ?? 0) / 1000;
  const wait = Math.max(asked, Math.min(100 * 2 ** attempt, 3000) * (0.5 + Math.random() / 2));
  return new Promise((resolve) => {
    const over = new AbortController();
    const wake = () => resolve(over.abort());
    setTimeout(wake, wait);
    globalThis.addEventListener?.("online", wake, { signal: over.signal });
  });
}

function randomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** With the person's own offset, against which "yesterday" is resolved. */
function localTime(now) {
  const offset = -now.getTimezoneOffset();
  const iso = (milliseconds) => new Date(milliseconds).toISOString();
  const zone = (offset < 0 ? "-" : "+") + iso(Math.abs(offset) * 60_000).slice(11, 16);
  return iso(now.getTime() + offset * 60_000).slice(0, -1) + zone;
}
