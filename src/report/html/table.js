// Sorts, filters and pages each table. Only a page of rows is laid out, so long tables stay quick.
"use strict";
const tables = [...document.querySelectorAll(".table")].map((root) => {
  const find = (selector) => root.querySelector(selector);
  const [search, choice, more, body] = ["input", "select", ".more", "tbody"].map(find);
  const pageSize = Number(root.dataset.page);
  const rows = [...body.rows];
  // A script may hang a row of details on any row, and it then follows that row about.
  const details = new Map();
  let limit = pageSize;
  let wanted = null;

  function show() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const has = (row) => (word) => (row.words ??= [...row.cells].map((cell) => cell.title || cell.textContent).join(" ").toLowerCase()).includes(word);
    const matches = rows.filter((row) => (!choice?.value || row.dataset.kind === choice.value) && words.every(has(row)));
    const shown = matches.slice(0, limit);
    if (matches.includes(wanted) && !shown.includes(wanted)) shown.push(wanted);
    shown.forEach((row) => (row.hidden = false));
    body.replaceChildren(...shown.flatMap((row) => (details.has(row) ? [row, details.get(row)] : [row])));
    more.hidden = shown.length >= matches.length;
    find("output").textContent = `${shown.length} of ${matches.length} shown`;
  }

  function sort(header) {
    const isNumber = header.classList.contains("right");
    const was = header.getAttribute("aria-sort");
    const descending = was ? was === "ascending" : isNumber;
    root.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const key = (cell) => (isNumber ? Number(cell.dataset.value) : cell.textContent);
    const keys = new Map(rows.map((row) => [row, key(row.cells[header.cellIndex])]));
    const order = isNumber ? (a, b) => (a > b) - (a < b) : new Intl.Collator("en", { numeric: true }).compare;
    // Rows without a number go last, whichever way the rest run.
    const lacks = (row) => Number.isNaN(keys.get(row));
    rows.sort((a, b) => lacks(a) - lacks(b) || order(keys.get(a), keys.get(b)) * (descending ? -1 : 1));
    show();
  }

  function reveal(row) {
    wanted = row;
    if (!row.isConnected) {
      search.value = "";
      if (choice) choice.value = "";
    }
    show();
  }

  root.querySelectorAll("th").forEach((header) => header.addEventListener("click", () => sort(header)));
  for (const control of [search, choice]) {
    control?.addEventListener("input", () => {
      limit = pageSize;
      show();
    });
  }
  more.addEventListener("click", () => {
    limit *= 3;
    show();
  });
  show();
  return { rows, body, details, reveal };
});
