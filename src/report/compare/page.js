// Opens a loop's row to its reasons, bounds and annotated code. Text goes in as text, never as markup.
"use strict";
(() => {
  const [table] = tables;
  const ranks = new Map(table.rows.map((row, rank) => [row, rank]));
  const unpacked = new Map();
  let packed;

  async function detailsOf(row) {
    packed ??= JSON.parse(document.getElementById("details").textContent);
    const [pack, place] = [Math.floor(ranks.get(row) / packed.size), ranks.get(row) % packed.size];
    if (!unpacked.has(pack)) {
      const bytes = Uint8Array.from(atob(packed.packs[pack]), (letter) => letter.charCodeAt(0));
      unpacked.set(pack, new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json());
    }
    return (await unpacked.get(pack))[place];
  }

  function make(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children.filter(Boolean));
    return made;
  }

  function instruction(shown, side, isSame) {
    if (!shown) return make("div", `${side} absent`);
    const [marks, text] = shown;
    const body = make(/[*s]/.test(marks) ? "mark" : "span", "", text);
    return make("div", `${side} ${isSame ? "same" : "differs"}`, make("span", "marks", marks), body);
  }

  function annotated(lines) {
    const parts = lines.flatMap(({ source, code, folded }) => {
      if (source) return [make("div", "source", make("span", "faint", `${source[0]} `), source[1].trim())];
      if (folded) return [make("div", "folded", `… ${folded}`)];
      return [instruction(code[0], "old", code[2]), instruction(code[1], "new", code[2])];
    });
    return make("div", "annotated", ...parts);
  }

  // Both sides share one scale, in cycles an iteration, so that unrolling does not mislead the eye.
  function bars(bounds, longest) {
    const parts = bounds.flatMap(([name, cycles, shown], index) => {
      const bar = make("div", index === 0 ? "bar binds" : "bar");
      bar.style.width = `${(100 * cycles) / longest}%`;
      return [make("span", "", name), make("div", "", bar), make("span", "right", shown)];
    });
    return make("div", "bars", ...parts);
  }

  function figures(sides) {
    const longest = Math.max(1e-9, ...sides.flatMap((side) => side?.bounds.map(([, cycles]) => cycles) ?? []));
    const columns = sides.map((side, index) => {
      const heading = make("h3", "", `${index ? "New" : "Old"}: ${side ? side.figures.join("; ") : "no such loop"}`);
      return make("div", "", heading, side && bars(side.bounds, longest), side && !side.has_code && make("p", "faint", "A saved build keeps no code."));
    });
    return make("div", "columns", ...columns);
  }

  function close(row) {
    row.querySelector("a").setAttribute("aria-expanded", false);
    table.details.get(row)?.remove();
    table.details.delete(row);
  }

  async function open(row) {
    if (table.details.has(row)) return;
    const cell = make("td", "");
    cell.colSpan = row.cells.length;
    cell.ariaBusy = true;
    table.details.set(row, make("tr", "detail", cell));
    row.after(table.details.get(row));
    row.querySelector("a").setAttribute("aria-expanded", true);
    const details = await detailsOf(row);
    const reasons = make("ul", "", ...details.remarks.map((remark) => make("li", "", remark)));
    const key = make("p", "faint", `Bounds are in cycles a trip, drawn to scale for one iteration. ${packed.key}`);
    cell.append(make("h3", "", details.function), reasons, figures(details.sides), annotated(details.lines), key);
    cell.ariaBusy = null;
  }

  // Opening a loop is a step in the history, so Back closes it and leaves the table as it was.
  function toggle(event) {
    const row = event.target.closest("tr[id]");
    const isSelecting = event.type === "click" && !getSelection().isCollapsed;
    if (!row || event.ctrlKey || event.metaKey || isSelecting || event.target.matches(".copies")) return;
    event.preventDefault();
    if (table.details.has(row)) {
      close(row);
      history.replaceState(history.state, "", location.pathname);
    } else {
      open(row);
      history.pushState(history.state, "", `#${row.id}`);
    }
  }

  function follow(hash) {
    document.querySelector(".warning.link")?.remove();
    const row = table.rows.find((row) => `#${row.id}` === hash);
    [...table.details.keys()].filter((other) => other !== row).forEach(close);
    if (!row) {
      if (hash) document.querySelector("h1").after(make("p", "warning link", `This report has no loop ${hash}.`));
      return;
    }
    table.reveal(row);
    open(row).then(() => row.scrollIntoView());
    row.querySelector("a").focus();
  }

  table.body.addEventListener("click", toggle);
  table.body.addEventListener("keydown", (event) => event.key === " " && toggle(event));
  addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || event.target.matches("input") || !table.details.size) return;
    [...table.details.keys()].forEach(close);
    history.replaceState(history.state, "", location.pathname);
  });
  // A link to where the page already is raises no event.
  for (const point of table.points) {
    point.addEventListener("click", () => point.getAttribute("href") === location.hash && follow(location.hash));
  }
  addEventListener("hashchange", () => follow(location.hash));
  addEventListener("pageshow", () => follow(location.hash));
})();
