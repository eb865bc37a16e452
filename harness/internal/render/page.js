"use strict";
// Figures sort by what they say, so "900 ms" comes before "1.2 s".
const scale = new Map(Object.entries({
  ns: 1e-9, "µs": 1e-6, us: 1e-6, ms: 1e-3, m: 60, h: 3600, k: 1e3, M: 1e6, G: 1e9,
  KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40, PiB: 2 ** 50,
}));

function figure(text) {
  if (text.startsWith("best")) return 1;
  const terms = [...text.replaceAll(",", "").matchAll(/(-?\d+(?:\.\d+)?(?:e[-+]\d+)?) ?([a-zµ]*)/gi)];
  const values = terms.map(([, number, unit]) => number * (scale.get(unit) ?? 1));
  return /^(\d+h)?\d+m\d+s$/.test(text) ? values.reduce((a, b) => a + b) : values[0];
}

const words = new Intl.Collator("en", { numeric: true });

// A click sorts upwards, the next downwards, and the third restores the order.
function sortBy(header, body, rows) {
  const order = { ascending: "descending", descending: null }[header.getAttribute("aria-sort")];
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  if (order === null) return body.append(...rows);
  header.setAttribute("aria-sort", order ?? "ascending");
  const sign = order ? -1 : 1;
  const keyed = rows.map((row) => {
    const text = row.cells[header.cellIndex].textContent;
    return { row, text, value: header.classList.contains("n") ? figure(text) : undefined };
  });
  // Cells without a figure, such as "out of memory", stay last.
  keyed.sort((a, b) => (a.value === undefined) - (b.value === undefined) ||
    sign * (a.value === undefined ? words.compare(a.text, b.text) : a.value - b.value));
  body.append(...keyed.map((k) => k.row));
}

function addFilter(box, rows) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const input = make("input", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
  const count = make("output"), bar = make("div", { className: "filter" });
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  input.addEventListener("input", () => {
    const wanted = input.value.toLowerCase().split(/\s+/);
    rows.forEach((row, i) => { row.hidden = !wanted.every((word) => texts[i].includes(word)); });
    count.value = input.value ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows` : "";
  });
  bar.append(input, count);
  box.prepend(bar);
}

for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody"), rows = [...body.rows];
  if (rows.length < 2) continue;
  for (const header of box.querySelectorAll("th")) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortBy(header, body, rows));
    header.append(button);
  }
  if (rows.length >= 10 || !document.querySelector(".filter")) addFilter(box, rows);
}
