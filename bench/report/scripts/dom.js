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

// A labelled drop-down list of [value, text] pairs.
function chooser(label, options, onChoice) {
  const list = el(
    "select",
    { "aria-label": label, change: () => onChoice(options[list.selectedIndex][0]) },
    options.map(([, text]) => el("option", {}, text)),
  );
  return el("label.control", {}, el("span", {}, label), list);
}

function checkbox(label, onChange) {
  const box = el("input", { type: "checkbox", change: () => onChange(box.checked) });
  return el("label.control", {}, box, label);
}

function block(title, note, ...content) {
  return el("section.block", {}, el("h3", {}, title), note && el("p.note", {}, note), content);
}
