// Drives the real `ai` and `@ag-ui/client` packages, which the working directory holds.
// Each line of input is [reader, method, ...arguments], and is answered with what that reader then shows.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const load = (name) => import(pathToFileURL(createRequire(`${process.cwd()}/`).resolve(name)));
const [ai, agUi] = await Promise.all([load("ai"), load("@ag-ui/client")]);
const warnings = [];
console.warn = (...said) => warnings.push(said.join(" "));
console.error = () => {};

/** A connection that the test can break, as a network would. */
function breakable(reader) {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (response.status !== 200) return response;
    const pipe = new TransformStream({ start: (c) => (reader.drop = () => c.error(new TypeError("network error"))) });
    return new Response(response.body.pipeThrough(pipe), response);
  };
}

class Reader {
  busy = 0;
  error = null;

  begin(promise) {
    this.busy++;
    this.error = null;
    promise.catch((error) => (this.error = error.message)).finally(() => this.busy--);
  }
}

class AiSdk extends Reader {
  constructor(url, headers) {
    super();
    this.history = async () => (await (await fetch(`${url}/v1/ai/chat/chat/messages`, { headers })).json()).messages;
    const state = {
      status: "ready",
      messages: [],
      pushMessage: (message) => (state.messages = [...state.messages, structuredClone(message)]),
      popMessage: () => (state.messages = state.messages.slice(0, -1)),
      replaceMessage: (at, message) => (state.messages = state.messages.with(at, structuredClone(message))),
      snapshot: structuredClone,
    };
    this.chat = new (class extends ai.AbstractChat {})({
      id: "chat",
      state,
      transport: new ai.DefaultChatTransport({ api: `${url}/v1/ai/chat`, headers, fetch: breakable(this) }),
      onData: ({ type, data }) => type === "data-run" && (this.runId = data.id),
    });
  }

  async load() {
    const messages = await this.history();
    this.chat.messages = messages.length ? await ai.validateUIMessages({ messages }) : [];
  }

  send(text) {
    this.begin(this.chat.sendMessage({ text }));
  }

  resume() {
    this.begin(this.chat.resumeStream());
  }

  async approve(approved) {
    const { id } = this.chat.lastMessage.parts.find(({ state }) => state === "approval-requested").approval;
    await this.chat.addToolApprovalResponse({ id, approved });
    this.begin(this.chat.sendMessage());
  }

  look() {
    const { messages, error } = this.chat;
    const parts = messages.flatMap(({ role, parts }) => parts.map((part) => ({ role, ...part })));
    return {
      ids: messages.map(({ id }) => id),
      texts: parts.filter(({ type }) => type === "text").map(({ role, text }) => `${role}: ${text}`),
      thoughts: parts.filter(({ type }) => type === "reasoning").map(({ text }) => text),
      tools: parts.filter(ai.isToolUIPart).map((part) => [ai.getToolName(part), part.input, part.output ?? null]),
      asking: parts.some(({ state }) => state === "approval-requested"),
      error: error?.message ?? null,
    };
  }
}

class AgUi extends Reader {
  constructor(url, headers) {
    super();
    this.agent = new agUi.HttpAgent({ url: `${url}/v1/ag-ui`, threadId: "chat", headers, fetch: breakable(this) });
    this.agent.subscribe({
      onCustomEvent: ({ event }) => void (this.runId = event.value.id),
      onRunErrorEvent: ({ event }) => void (this.error = event.message),
      onRunFinishedEvent: ({ event }) => void (this.outcome = event.outcome.type),
    });
  }

  load() {}

  send(text) {
    this.agent.addMessage({ id: crypto.randomUUID(), role: "user", content: text });
    this.resume();
  }

  resume(parameters) {
    this.begin(this.agent.runAgent(parameters));
  }

  approve(approved) {
    const answer = ({ id }) => ({ interruptId: id, status: "resolved", payload: { approved } });
    this.resume({ resume: this.agent.pendingInterrupts.map(answer) });
  }

  look() {
    const { messages, state, pendingInterrupts } = this.agent;
    const result = (id) => messages.find(({ toolCallId }) => toolCallId === id)?.content ?? null;
    const said = messages.filter(({ role, content }) => content && ["user", "assistant"].includes(role));
    const calls = messages.flatMap(({ toolCalls }) => toolCalls ?? []);
    return {
      ids: messages.map(({ id }) => id),
      texts: said.map(({ role, content }) => `${role}: ${content}`),
      thoughts: messages.filter(({ role }) => role === "reasoning").map(({ content }) => content),
      tools: calls.map(({ id, function: called }) => [called.name, JSON.parse(called.arguments), result(id)]),
      asking: pendingInterrupts.length > 0,
      outcome: this.outcome,
      state,
    };
  }
}

const readers = [];
for await (const line of createInterface({ input: process.stdin })) {
  const [number, method, ...given] = JSON.parse(line);
  if (method === "new") readers[number] = new { "ai-sdk": AiSdk, "ag-ui": AgUi }[given[0]](given[1], given[2]);
  else await readers[number][method](...given);
  const { busy, error, runId } = readers[number];
  console.log(JSON.stringify({ busy, error, runId, warnings: warnings.splice(0), ...readers[number].look() }));
}
process.exit();
