// The page's address holds the state of every control, so a link, a reload and Back restore it.

const address = {
  all: () => new URLSearchParams(location.hash.slice(1)),
  get: (key) => address.all().get(key),

  // A null removes its key. A `step` is one that Back undoes.
  set(changes, { step = true } = {}) {
    const all = address.all();
    for (const [key, value] of Object.entries(changes)) {
      if (value === null) all.delete(key);
      else all.set(key, value);
    }
    if (String(all) !== String(address.all())) {
      history[step ? "pushState" : "replaceState"](null, "", `#${all}`);
    }
    address.shown = address.controls();
  },

  // All but the open cell and the section scrolled to, which need no redrawing.
  controls: () =>
    String(new URLSearchParams([...address.all()].filter(([key]) => !/^(cell|at)$/.test(key)))),
  shown: null,
};

// Each control below calls `show` with its value: at once, and whenever that changes.

// A labelled drop-down list of [name, text] pairs.
function chooser(label, key, options, show) {
  const change = () => (address.set({ [key]: list.value }), show(list.value));
  const list = el(
    "select",
    { "aria-label": label, autocomplete: "off", change },
    options.map(([value, text]) =>
      el("option", { value, selected: `${value}` === address.get(key) }, text),
    ),
  );
  show(list.value);
  return el("label.control", {}, el("span", {}, label), list);
}

function checkbox(label, key, show) {
  const change = () => (address.set({ [key]: box.checked ? 1 : null }), show(box.checked));
  const checked = address.get(key) === "1";
  const box = el("input", { type: "checkbox", autocomplete: "off", checked, change });
  show(checked);
  return el("label.control", {}, box, label);
}

function searchBox(label, key, placeholder, show) {
  const input = () => {
    // Starting to type is a step; each further letter is not.
    address.set({ [key]: box.value || null }, { step: !address.get(key) });
    show(box.value);
  };
  const value = address.get(key) ?? "";
  const box = el("input", { type: "search", autocomplete: "off", placeholder, value, input });
  show(value);
  return el("label.control", {}, el("span", {}, label), box);
}
