// Opens a loop's row to its reasons, source, bounds and code. Text goes in as text, never as markup.
"use strict";
(() => {
  const [table] = tables;
  const ranks = new Map(table.rows.map((row, rank) => [row, rank]));
  let all;
  const detailsOf = (row) => (all ??= JSON.parse(document.getElementById("details").textContent))[ranks.get(row)];

  function make(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children.filter((child) => child !== null));
    return made;
  }

  const listing = (lines, isMarked) =>
    make("pre", "", ...lines.flatMap((line, index) => [isMarked(line, index) ? make("mark", "", line) : line, "\n"]));

  function source({ source, line }) {
    if (!source) return line === null ? null : make("p", "faint", "The source file was not found.");
    const lines = source.lines.map((text, index) => `${String(source.first + index).padStart(5)}  ${text}`);
    return make("div", "source", make("h3", "", source.path), listing(lines, (_, index) => source.first + index === line));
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

  function sides({ sides }) {
    const longest = Math.max(1e-9, ...sides.flatMap((side) => side?.bounds.map(([, cycles]) => cycles) ?? []));
    const figures = sides.map((side, index) => {
      const heading = make("h3", "", `${index ? "New" : "Old"}: ${side ? side.figures.join("; ") : "no such loop"}`);
      return make("div", "", heading, side && bars(side.bounds, longest));
    });
    const code = sides.map((side) => {
      if (side?.body) return listing(side.body.split("\n"), (line) => line.startsWith("*"));
      return make("p", "faint", side ? "A saved build keeps no code." : "");
    });
    return make("div", "columns", ...figures, ...code);
  }

  function detailRow(row) {
    const details = detailsOf(row);
    const reasons = make("ul", "", ...details.remarks.map((remark) => make("li", "", remark)));
    const key = make("p", "faint", "Bounds are in cycles a trip, drawn to scale for one iteration. * marks what sets II; ~ marks code off the path that II is for.");
    const cell = make("td", "", make("h3", "", details.function), reasons, source(details), sides(details), key);
    cell.colSpan = row.cells.length;
    return make("tr", "detail", cell);
  }

  function setOpen(row, isOpen) {
    row.querySelector("a").setAttribute("aria-expanded", isOpen);
    table.details.get(row)?.remove();
    table.details.delete(row);
    if (!isOpen) return;
    table.details.set(row, detailRow(row));
    row.after(table.details.get(row));
  }

  function toggle(event) {
    const row = event.target.closest("tr[id]");
    if (!row || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const isOpening = !table.details.has(row);
    setOpen(row, isOpening);
    history.replaceState(null, "", isOpening ? `#${row.id}` : location.pathname);
  }

  function follow(hash) {
    const row = table.rows.find((row) => `#${row.id}` === hash);
    if (!row) return;
    table.reveal(row);
    setOpen(row, true);
    row.querySelector("a").focus();
    row.scrollIntoView();
  }

  table.body.addEventListener("click", toggle);
  table.body.addEventListener("keydown", (event) => {
    if (event.key === " " || (event.key === "Escape" && table.details.has(event.target.closest("tr")))) toggle(event);
  });
  addEventListener("hashchange", () => follow(location.hash));
  follow(location.hash);
})();
