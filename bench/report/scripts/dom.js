// Builds elements. Strings become text nodes, so nothing that a user wrote is read as markup.

function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (value !== undefined && value !== false) node.setAttribute(key, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

const slot = (name) => document.querySelector(`[data-slot="${name}"]`);

// A sentence whose `words in backticks` are set as code.
const prose = (text) =>
  text.split(/``?([^`]+)``?/).map((part, at) => (at % 2 ? el("code", {}, part) : part));
const note = (text) => text && el("p.note", {}, typeof text === "string" ? prose(text) : text);
const withoutBackticks = (text) => text.replaceAll("`", "");
const breakable = (name) => name.split(/(?<=[_/])/).map((part) => [part, el("wbr")]);

const block = (title, about, ...content) =>
  el("section.block", {}, el("h3", {}, title), note(about), content);

function download(file, parts) {
  const href = URL.createObjectURL(new Blob(parts));
  el("a", { href, download: file }).click();
  URL.revokeObjectURL(href);
}
