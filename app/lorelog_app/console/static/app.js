// Signing in, and choosing the page from the address. A page is `async ({ api, me, query, signal }) => nodes`.

import { connect } from "../v1/client.js";
import { h, put } from "./dom.js";
import { memoryPage } from "./memory.js";
import { overviewPage, sessionsPage } from "./overview.js";
import { button, empty, failure, field, form, hint } from "./parts.js";
import { sessionPage } from "./session.js";

const PAGES = new Map([
  ["overview", overviewPage],
  ["sessions", sessionsPage],
  ["session", sessionPage],
  ["memory", memoryPage],
]);
const main = document.querySelector("main");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, search] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const name = path || "overview";
  const query = Object.fromEntries(new URLSearchParams(search));
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.dataset.pages.split(" ").includes(name) ? "page" : null;
  }
  document.querySelector("dialog")?.close();
  main.setAttribute("aria-busy", "true");
  const content = await draw(name, query, signal).catch((error) =>
    error.status === 401 ? signIn(error) : failure(error),
  );
  if (signal.aborted) return;
  const focused = document.activeElement?.name;
  put(main, content).removeAttribute("aria-busy");
  document.title = [main.querySelector("h1")?.textContent, "lorelog"].filter(Boolean).join(" · ");
  scrollTo(0, 0);
  const again = [...main.querySelectorAll("[name]")].find((each) => each.name === focused);
  (again ?? main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

async function draw(name, query, signal) {
  const token = sessionStorage.getItem("lorelog.token");
  const api = connect({ token, tenant: sessionStorage.getItem("lorelog.tenant") });
  const account = document.querySelector("#account");
  const me = await api.get("me").catch((error) => {
    put(account);
    throw Object.assign(error, { status: [400, 403].includes(error.status) ? 401 : error.status });
  });
  put(
    account,
    h("span.faint.name", null, `Tenant ${me.tenant}${me.user ? `, user ${me.user}` : ""}`),
    token && button("Sign out", () => remember({}), "quiet"),
  );
  if (!PAGES.has(name)) return empty("There is no such page", h("a", { href: "#/" }, "Go to the overview"));
  return PAGES.get(name)({ api, me, query, signal });
}

/** A token lasts as long as the tab, and is never put in an address. */
function remember(given) {
  for (const name of ["token", "tenant"]) {
    if (given[name]) sessionStorage.setItem(`lorelog.${name}`, given[name].trim());
    else sessionStorage.removeItem(`lorelog.${name}`);
  }
  show();
}

function signIn(error) {
  return form(
    "form.card.stack.sign-in",
    remember,
    h("h1", null, "Sign in"),
    hint(
      "Paste a token for this server, such as one from ",
      h("code", null, "lorelog token"),
      ". It stays in this tab.",
    ),
    field("Token", "token", "", { type: "password", required: true, autofocus: true, pattern: "\\s*[!-~]+\\s*" }),
    field("Tenant (only for a service token)", "tenant", ""),
    sessionStorage.getItem("lorelog.token") && h("p.problem", { role: "alert" }, error.message),
    h("button.primary", null, "Sign in"),
  );
}

function setUpTheme() {
  const root = document.documentElement;
  const toggle = document.querySelector("#theme");
  const isDark = () =>
    root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const apply = () => {
    root.dataset.theme = localStorage.getItem("lorelog.theme") ?? "";
    put(toggle, isDark() ? "Light theme" : "Dark theme");
  };
  toggle.addEventListener("click", () => apply(localStorage.setItem("lorelog.theme", isDark() ? "light" : "dark")));
  apply();
}

addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.select();
  }
});
addEventListener("hashchange", show);
setUpTheme();
show();
