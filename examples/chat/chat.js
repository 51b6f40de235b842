// The address may end in #session=…&token=…&transport=sse&port=…, none of which is sent to the page's own server.
// A real page gets its token from its own back end.
const options = new URLSearchParams(location.hash.slice(1));
const $ = (id) => document.getElementById(id);
const report = (error) => ($("status").textContent = error.message);

const gateway = `http://127.0.0.1:${Number(options.get("port") ?? 7080)}`;
const { connect } = await import(`${gateway}/v1/client.js`).catch((error) => {
  report({ message: `Start the gateway: lorelog serve --allowed-origins ${location.origin}` });
  throw error;
});
const session = connect({ token: options.get("token") }).session(options.get("session") ?? "chat");

// What people and models write goes in as text, never as markup.
function element(tag, text, properties) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function bubbles(message) {
  const marks = ["streaming", "partial", "steering"].filter((mark) => message[mark]);
  const tools = [
    ...message.calls.map((call) => `${call.name}(${JSON.stringify(call.arguments)})`),
    ...message.results.map((result) => `→ ${result.text}`),
  ];
  return [
    ...(message.text ? [element("p", message.text, { className: [message.role, ...marks].join(" ") })] : []),
    ...tools.map((text) => element("p", text, { className: "tool" })),
  ];
}

function question({ key, name }) {
  const button = (label, approved) => element("button", label, { onclick: () => session.approve(key, approved).catch(report) });
  const row = element("p", `May the agent call ${name}? `);
  row.append(button("Allow", true), button("Deny", false));
  return row;
}

function show(view) {
  $("status").textContent = view.error?.message ?? view.status;
  $("messages").replaceChildren(...view.messages.filter(({ role }) => role !== "system").flatMap(bubbles));
  $("approvals").replaceChildren(...view.approvals.map(question));
  $("stop").disabled = !view.runs.main;
  $("send").textContent = view.runs.main ? "Steer" : "Send";
}

await session.open().catch(report);
const view = session.watch(show, { transport: options.get("transport") ?? "websocket" });

$("stop").onclick = () => session.cancel(view.runs.main).catch(report);
document.forms[0].onsubmit = (event) => {
  event.preventDefault();
  const text = $("text").value.trim();
  $("text").value = "";
  if (text) (view.runs.main ? session.steer(text) : session.send(text)).catch(report);
};
