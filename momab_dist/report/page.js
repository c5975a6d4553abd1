"use strict";

const MOST_OPTIONS = 300;
const FEW_ROWS = 9;
const TEXTS = ["label", "text", "code"];
const collator = new Intl.Collator("en", { numeric: true });

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// The first number in such as "1,024", "!25.1", "[0.5, 2]" or "<1%". NaN if there is none.
function numberIn(text) {
  const nudge = { "<": -0.5, ">": 0.5 }[text[0]] ?? 0;
  return parseFloat(text.replace(/,(?=\d)|^[[<>!]/g, "")) + nudge;
}

// Missing numbers come last in either direction.
function sorted(rows, column, kind, sign) {
  if (TEXTS.includes(kind)) return [...rows].sort((a, b) => sign * collator.compare(a[column], b[column]));
  return rows
    .map((row) => [sign * numberIn(row[column]), row])
    .sort(([a], [b]) => isNaN(a) - isNaN(b) || a - b || 0)
    .map(([, row]) => row);
}

function enliven(root) {
  const heads = [...root.querySelectorAll(".names th")];
  const kinds = heads.map((head) => head.className);
  const length = Number(root.dataset.pageLength);
  const search = make("input", { type: "search", placeholder: "Filter by words", ariaLabel: "Filter" });
  const menus = new Map();
  let rows = JSON.parse(root.querySelector("script").textContent);

  function show(start = 0) {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = [...menus].filter(([, menu]) => menu.selectedIndex > 0);
    const kept = rows.filter(
      (row) =>
        chosen.every(([column, menu]) => row[column] === menu.value) &&
        words.every((word) => row.some((text) => text.toLowerCase().includes(word))),
    );
    const stop = Math.min(kept.length, start + length);
    const line = (row) => make("tr", {}, ...row.map((text, at) => make("td", { className: kinds[at] }, text)));
    root.querySelector("tbody").replaceChildren(...kept.slice(start, stop).map(line));

    const count = (number) => number.toLocaleString("en");
    const buttons = [
      make("button", { disabled: start === 0, onclick: () => show(start - length) }, "Previous"),
      make("button", { disabled: stop === kept.length, onclick: () => show(stop) }, "Next"),
    ];
    const place = kept.length ? `Rows ${count(start + 1)} to ${count(stop)} of ${count(kept.length)}` : "No rows";
    const among = kept.length < rows.length ? `, filtered from ${count(rows.length)}` : "";
    if (rows.length > FEW_ROWS) {
      root.querySelector(".pages").replaceChildren(...(kept.length > length ? buttons : []), place + among);
    }
  }

  heads.forEach((head, column) => {
    const name = head.textContent;
    const onclick = () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      rows = sorted(rows, column, kinds[column], sign);
      show();
    };
    if (name) head.replaceChildren(make("button", { onclick }, name));

    if (!["label", "axis"].includes(kinds[column])) return;
    const values = [...new Set(rows.map((row) => row[column]))];
    if (kinds[column] === "axis") values.sort((a, b) => numberIn(a) - numberIn(b));
    if (values.length > 1 && values.length <= MOST_OPTIONS) {
      const options = [new Option(`any ${name}`), ...values.map((value) => new Option(value, value))];
      menus.set(column, make("select", { ariaLabel: name, onchange: () => show() }, ...options));
    }
  });
  search.oninput = () => show();
  if (rows.length > FEW_ROWS) root.querySelector(".controls").append(...menus.values(), search);
  show();
}

document.querySelectorAll(".table").forEach(enliven);
