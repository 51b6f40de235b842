// Every node is made here. A string child becomes a text node, so nothing that users wrote is ever read as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return put(node, children);
}

/** `h("a.chip", { href }, "text")`. Children may be nested arrays; null, false and "" are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(node, { class: classes.join(" ") || null, ...attributes }, children);
}

/** Replaces what a node holds. */
export function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export function link(page, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `#/${page}${given.size ? `?${given}` : ""}`;
}

export function go(page, query) {
  const target = link(page, query);
  if (target === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = target;
}

/** Keeps the address in step with the page, without drawing the page again. */
export function keepPlace(page, query) {
  history.replaceState(null, "", link(page, query));
}

/** Runs `work` again once it has ended if it was asked for meanwhile, and never twice at once. */
export function coalesced(work) {
  let running = false;
  let asked = false;
  return async () => {
    asked = true;
    if (running) return;
    running = true;
    try {
      while (asked) {
        asked = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}
