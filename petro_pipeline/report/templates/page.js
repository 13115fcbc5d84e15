// Users' text reaches the page only as text nodes, which `element` makes of any string that it is given.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

const button = (text, onclick, properties = {}) => element("button", { type: "button", onclick, ...properties }, text);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

byId("contents")?.append(
  ...all("main > section[id] > h2").map((heading) => element("a", { href: `#${heading.parentNode.id}` }, heading.textContent)),
);
