// One face: its thumbnail, or its name where there is none.

// `role` is "query", "right", "wrong" or "plain"; right and wrong differ in sign and border too.
// Under a picture stands its person or, if `named`, its file.
function faceTile(run, row, role = "plain", named = false) {
  const [person, name] = [run.people[run.faces[row][0]], run.faces[row][1]];
  const picture = run.pictures[row] && el("img", { src: run.pictures[row], alt: person });
  const sign = { right: "✓", wrong: "✗" }[role];
  return el(
    `div.face.${role}`,
    { title: `${person}: ${name}` },
    picture ??
      el("div.nameplate", {}, el("strong", {}, breakable(person)), el("span", {}, breakable(name))),
    sign && el("span.sign", { role: "img", "aria-label": role }, sign),
    picture && el("div.name", {}, breakable(named ? name : person)),
  );
}
