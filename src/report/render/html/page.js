// Sorts, filters, pages and opens the rows of each table. Only a page of rows is laid out, so long tables stay quick.
// The filter and the order are kept in the browser's history, so Back and Forward restore them.
"use strict";
const tables = [];

// The report's writer escaped all the text in this markup.
function unpack(pack) {
  const bytes = () => Uint8Array.from(atob(pack.textContent), (letter) => letter.charCodeAt(0));
  return (pack.unpacked ??= new Response(new Response(bytes()).body.pipeThrough(new DecompressionStream("gzip"))).text());
}

function activate(root, number) {
  const find = (selector) => root.querySelector(selector);
  const [search, choice, more, body] = ["input", "select", ".more", "tbody"].map(find);
  const headers = [...root.querySelectorAll("th")];
  const pageSize = Number(root.dataset.page);
  const rows = [...body.rows];
  const byId = new Map(rows.map((row) => [row.id, row]));
  const points = [...document.querySelectorAll("svg [data-rows]")].filter((point) => byId.has(point.dataset.rows.split(" ", 1)[0]));
  const packs = [...root.querySelectorAll("script")];
  const opening = new Map(rows.filter((row) => row.querySelector("a")).map((row, rank) => [row, rank]));
  // The details of an open row follow it about.
  const details = new Map();
  const unfolded = new Set();
  let ordered = rows;
  let order = null;
  let limit = pageSize;
  let wanted = null;

  function filtered() {
    const terms = search.value.toLowerCase().match(/"[^"]*"?|\S+/g) ?? [];
    const texts = (row) => (row.texts ??= [...row.cells].map((cell) => (cell.title || cell.textContent).toLowerCase()));
    const isWhole = (name) => (text) => text === name || text.split(/[ (]/, 1)[0] === name;
    const has = (row) => (term) => texts(row).some(term.startsWith('"') ? isWhole(term.replaceAll('"', "")) : (text) => text.includes(term));
    return ordered.filter((row) => (!choice?.value || row.dataset.kind === choice.value) && terms.every(has(row)));
  }

  // The first copy that matches stands for the others, until its button is pressed.
  function withCopiesFolded(matches) {
    const copies = Map.groupBy(matches, (row) => row.dataset.copyOf ?? (row.id || row));
    return [...copies].flatMap(([key, all]) => {
      const isOpen = unfolded.has(key);
      all[0].copies = all.length > 1 && { key, isOpen, count: all.length - 1 };
      all.slice(1).forEach((row) => (row.copies = false));
      return isOpen ? all : [all[0]];
    });
  }

  function decorate(row) {
    row.hidden = false;
    [...row.cells].forEach((cell, at) => (cell.dataset.label = headers[at].textContent));
    row.querySelector("a")?.setAttribute("aria-expanded", details.has(row));
    row.querySelector(".copies")?.remove();
    if (!row.copies) return;
    const button = Object.assign(document.createElement("button"), { className: "copies" });
    button.dataset.text = `${row.copies.isOpen ? "−" : "+"}${row.copies.count}`;
    button.ariaLabel = `${row.copies.count} more copies`;
    button.ariaExpanded = row.copies.isOpen;
    button.addEventListener("click", (event) => {
      event.stopPropagation();
      if (!unfolded.delete(row.copies.key)) unfolded.add(row.copies.key);
      show();
      row.querySelector(".copies").focus();
    });
    row.cells[0].append(button);
  }

  function show() {
    const matches = filtered();
    const listed = withCopiesFolded(matches);
    const shown = listed.slice(0, limit);
    if (matches.includes(wanted) && !shown.includes(wanted)) shown.push(wanted);
    shown.forEach(decorate);
    body.replaceChildren(...shown.flatMap((row) => (details.has(row) ? [row, details.get(row)] : [row])));
    more.hidden = limit >= listed.length;
    find("output").textContent = `${shown.length} of ${listed.length} shown${order ? "" : ", most important first"}`;
    const ids = new Set(matches.map((row) => row.id));
    for (const point of points) {
      const first = point.dataset.rows.split(" ").find((id) => ids.has(id));
      point.toggleAttribute("hidden", !first);
      if (first) point.setAttribute("href", `#${first}`);
    }
  }

  function sort() {
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    ordered = [...rows];
    if (!order) return;
    const header = headers[order.column];
    const isNumber = header.classList.contains("right");
    header.setAttribute("aria-sort", order.descending ? "descending" : "ascending");
    const key = (cell) => (isNumber ? Number(cell.dataset.value ?? (cell.textContent || NaN)) : cell.textContent);
    const keys = new Map(rows.map((row) => [row, key(row.cells[order.column])]));
    const compare = isNumber ? (a, b) => (a > b) - (a < b) : new Intl.Collator("en", { numeric: true }).compare;
    // Rows without a number go last, whichever way the rest run.
    const lacks = (row) => Number.isNaN(keys.get(row));
    ordered.sort((a, b) => lacks(a) - lacks(b) || compare(keys.get(a), keys.get(b)) * (order.descending ? -1 : 1));
  }

  function remember() {
    history.replaceState({ ...history.state, [number]: { search: search.value, choice: choice?.value, order } }, "");
  }

  // A link within the page starts an entry without a state, and leaves the table as it is.
  function restore() {
    const saved = history.state?.[number];
    if (saved) {
      search.value = saved.search;
      if (choice) choice.value = saved.choice;
      order = saved.order;
    }
    sort();
    show();
    remember();
  }

  function reveal(row) {
    wanted = row;
    if (!filtered().includes(row)) {
      search.value = "";
      if (choice) choice.value = "";
      remember();
    }
    if (row.dataset.copyOf) unfolded.add(row.dataset.copyOf);
    show();
  }

  async function markupOf(row) {
    const size = Number(packs[0].dataset.rows);
    const pack = packs[Math.floor(opening.get(row) / size)];
    return (await unpack(pack)).split("\n")[opening.get(row) % size];
  }

  async function open(row) {
    if (details.has(row) || !opening.has(row)) return;
    const holder = Object.assign(document.createElement("tr"), { className: "detail" });
    const cell = Object.assign(holder.insertCell(), { colSpan: row.cells.length, ariaBusy: true });
    details.set(row, holder);
    row.after(holder);
    row.querySelector("a").ariaExpanded = true;
    cell.innerHTML = await markupOf(row);
    cell.ariaBusy = null;
  }

  function close(row) {
    row.querySelector("a").ariaExpanded = false;
    details.get(row).remove();
    details.delete(row);
  }

  // Opening a row is a step in the history, so Back closes it and leaves the table as it was.
  function toggle(event) {
    const row = event.target.closest("tr");
    const isSelecting = event.type === "click" && !getSelection().isCollapsed;
    if (!opening.has(row) || event.ctrlKey || event.metaKey || isSelecting || event.target.matches(".copies")) return;
    event.preventDefault();
    if (details.has(row)) {
      close(row);
      history.replaceState(history.state, "", location.pathname);
    } else {
      open(row);
      history.pushState(history.state, "", `#${row.id}`);
    }
  }

  // Leaves only the row of this id open, and says whether the table has it.
  function follow(id) {
    const row = id && byId.get(id);
    [...details.keys()].filter((other) => other !== row).forEach(close);
    root.querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (!row) return false;
    row.ariaCurrent = true;
    reveal(row);
    open(row).then(() => row.scrollIntoView());
    (row.querySelector("a") ?? Object.assign(row, { tabIndex: -1 })).focus();
    return true;
  }

  body.addEventListener("click", toggle);
  body.addEventListener("keydown", (event) => event.key === " " && toggle(event));
  headers.forEach((header, column) =>
    header.addEventListener("click", () => {
      order = { column, descending: order?.column === column ? !order.descending : header.classList.contains("right") };
      sort();
      show();
      remember();
    }),
  );
  for (const control of [search, choice]) {
    control?.addEventListener("input", () => {
      limit = pageSize;
      show();
      remember();
    });
  }
  more.addEventListener("click", () => {
    const last = body.lastElementChild;
    limit *= 3;
    show();
    const next = last.nextElementSibling;
    const target = next?.querySelector("a") ?? Object.assign(next ?? more, { tabIndex: next ? -1 : 0 });
    target.focus();
  });
  addEventListener("popstate", restore);
  addEventListener("pageshow", restore);
  root.querySelectorAll("tfoot tr").forEach(decorate);
  restore();
  return { rows, details, follow };
}

function followLink() {
  const id = location.hash.slice(1);
  document.querySelector(".warning.link")?.remove();
  if (tables.filter((table) => table.follow(id)).length || !id || document.getElementById(id)) return;
  const textContent = `This report has no loop ${location.hash}.`;
  document.querySelector("h1").after(Object.assign(document.createElement("p"), { className: "warning link", textContent }));
}

async function start() {
  document.body.ariaBusy = true;
  for (const pack of document.querySelectorAll("tbody > script")) {
    pack.parentElement.insertAdjacentHTML("beforeend", await unpack(pack));
    pack.remove();
  }
  tables.push(...[...document.querySelectorAll(".table")].map(activate));
  addEventListener("hashchange", followLink);
  addEventListener("pageshow", followLink);
  followLink();
  document.body.ariaBusy = null;
}

start();
// A link to where the page already is raises no event.
for (const link of document.querySelectorAll("svg a, h1 a")) {
  link.addEventListener("click", () => link.getAttribute("href") === location.hash && followLink());
}
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.target.matches("input") || !tables.some((table) => table.details.size)) return;
  history.replaceState(history.state, "", location.pathname);
  followLink();
});
