// A table that sorts, filters, turns pages and saves itself. A row is known by its position in the data.

const MOST_OPTIONS = 300;
const TEXTS = ["label", "text", "code"];

// The first number in such as "1,024", "!25.1", "[0.5, 2]" or "<1%". NaN if there is none.
function numberIn(text) {
  const nudge = { "<": -0.5, ">": 0.5 }[text[0]] ?? 0;
  return floatOf(text.replace(/,(?=\d)|^[[<>!]/g, "")) + nudge;
}

// Missing numbers come last in either direction.
function sorted(rows, column, sign) {
  if (TEXTS.includes(column.kind)) {
    return rows.toSorted((a, b) => sign * collator.compare(column.of(a), column.of(b)));
  }
  return rows
    .map((row) => [sign * numberIn(column.of(row)), row])
    .sort(([a], [b]) => isNaN(a) - isNaN(b) || a - b || 0)
    .map(([, row]) => row);
}

class Table {
  constructor(root) {
    this.root = root;
    this.data = dataOf(root);
    this.every = range(0, this.data.rows.length);
    this.columns = [...root.querySelectorAll(".names th")].map((head, at) => this.column(head, at));
    this.addControls();
    this.addPaging();
    this.noteWidth();
    this.keepHeadings();
    address.watch([...this.filterNames, this.named("sort")], () => this.select());
    addEventListener("beforeprint", () => this.print());
  }

  // The name in the address of one of this table's choices.
  named(choice) {
    return `${this.data.name}.${choice}`;
  }

  column(head, at) {
    const [name, kind] = [head.textContent, head.className];
    const column = { head, name, kind, group: head.dataset.group, of: (row) => this.data.rows[row][at] };
    column.isKey = kind === "label" || kind === "axis";
    column.best = new Set(this.data.best[at]);
    column.key = [column.group, name].filter(Boolean).join(" ");
    if (column.isKey || kind === "code") column.values = [...new Set(this.every.map(column.of))];
    if (kind === "axis") column.values.sort((a, b) => numberIn(a) - numberIn(b));
    column.isPinned = kind === "label" && name === "algorithm";
    head.classList.toggle("pinned", column.isPinned);
    const sort = () => address.set({ [this.named("sort")]: (head.ariaSort === "ascending" ? "-" : "+") + column.key });
    if (name) head.replaceChildren(button(name, sort));
    return column;
  }

  addControls() {
    this.menus = this.columns
      .filter(({ isKey, values }) => isKey && values.length > 1 && values.length <= MOST_OPTIONS)
      .map((column) => {
        const options = [new Option(`any ${column.name}`, ""), ...column.values.map((one) => new Option(one, one))];
        const onchange = () => address.set({ [this.named(column.name)]: menu.value });
        const menu = make("select", { ariaLabel: column.name, onchange }, ...options);
        return { column, menu };
      });
    this.filterNames = ["filter", ...this.menus.map(({ column }) => column.name)].map((name) => this.named(name));

    let typedIn = null; // the address after the last key, so that one stretch of typing is one step for Back
    this.search = make("input", { type: "search", placeholder: "Filter by values, such as K=5", ariaLabel: "Filter" });
    this.search.oninput = () => {
      address.set({ [this.named("filter")]: this.search.value }, typedIn === location.hash);
      typedIn = location.hash;
    };
    this.search.onchange = () => (typedIn = null);
    this.clear = button("Clear filters", () => address.set(Object.fromEntries(this.filterNames.map((name) => [name, ""]))));
    const filters = this.every.length > 1 ? [...this.menus.map(({ menu }) => menu), this.search, this.clear] : [];
    this.root.querySelector(".controls").append(...filters, button("Save CSV", () => this.save()));
  }

  // The buttons are never replaced or disabled, since either would take the keyboard's focus from them.
  addPaging() {
    const turn = (step) => (event) => {
      if (event.currentTarget.ariaDisabled !== "true") this.show(this.start + step * this.data.pageLength);
    };
    this.previous = button("Previous", turn(-1));
    this.next = button("Next", turn(1));
    this.place = make("span", { role: "status" });
    const buttons = this.every.length > this.data.pageLength ? [this.previous, this.next] : [];
    this.root.querySelector(".pages").replaceChildren(...buttons, this.place);
  }

  noteWidth() {
    const scroll = this.root.querySelector(".scroll");
    const hint = this.root.querySelector(".wide");
    const observer = new ResizeObserver(() => (hint.hidden = scroll.scrollWidth <= scroll.clientWidth + 1));
    [scroll, scroll.firstElementChild].forEach((element) => observer.observe(element));
  }

  // The headings stick to the top of the table's own box. Where the menu covers that, they stay below the menu.
  keepHeadings() {
    const [scroll, head] = [".scroll", ".scroll thead"].map((selector) => this.root.querySelector(selector));
    const menu = document.querySelector("nav");
    addEventListener("scroll", () => {
      const covered = menu.getBoundingClientRect().bottom - scroll.getBoundingClientRect().top;
      head.style.top = `${Math.max(0, Math.min(covered, scroll.clientHeight - head.offsetHeight))}px`;
    });
  }

  // Finds the rows that the address asks for, and sets the controls to match it.
  select() {
    const typed = address.get(this.named("filter"));
    if (this.search.value !== typed) this.search.value = typed;
    this.menus.forEach(({ column, menu }) => (menu.value = address.get(this.named(column.name))));
    const chosen = this.menus
      .map(({ column }) => [column, address.get(this.named(column.name))])
      .filter(([, value]) => value);
    const { test, unknown } = typed ? this.filter(typed) : { test: () => true, unknown: [] };
    this.rows = this.every.filter((row) => chosen.every(([column, value]) => column.of(row) === value) && test(row));
    this.unknown = unknown;
    this.asked = [...chosen.map(([column, value]) => `${column.name}=${value}`), typed].filter(Boolean).join(" ");
    this.clear.ariaDisabled = !this.asked;

    const sort = address.get(this.named("sort"));
    const by = sort && this.columns.find(({ key }) => key === sort.slice(1));
    this.columns.forEach(({ head }) => head.removeAttribute("aria-sort"));
    if (by) {
      by.head.ariaSort = sort[0] === "-" ? "descending" : "ascending";
      this.rows = sorted(this.rows, by, sort[0] === "-" ? -1 : 1);
    }
    this.show(0);
  }

  filter(typed) {
    this.read ??= filterOf([
      ...this.columns.filter(({ values }) => values),
      ...Object.entries(this.data.shared).map(([name, value]) => ({ name, values: [value], of: () => value })),
    ]);
    return this.read(typed);
  }

  cell(row, at) {
    const { kind, best, isPinned, of } = this.columns[at];
    return make("td", { className: kind + (best.has(row) ? " best" : "") + (isPinned ? " pinned" : "") }, of(row));
  }

  show(start) {
    const stop = Math.min(this.rows.length, start + this.data.pageLength);
    const line = (row) => make("tr", {}, ...this.columns.map((_, at) => this.cell(row, at)));
    this.root.querySelector("tbody").replaceChildren(...this.rows.slice(start, stop).map(line));
    this.root.querySelector(".scroll").scrollTop = 0;
    this.start = start;
    this.previous.ariaDisabled = start === 0;
    this.next.ariaDisabled = stop === this.rows.length;
    this.place.textContent = this.placeText(start, stop);
  }

  placeText(start, stop) {
    if (this.unknown.length) return `No rows: nothing here has the whole value ${this.unknown.join(" or ")}`;
    const among = this.asked ? `, filtered from ${count(this.every.length)} by ${this.asked}` : "";
    return (stop ? `Rows ${count(start + 1)} to ${count(stop)} of ${count(this.rows.length)}` : "No rows") + among;
  }

  // The rows that the filters keep, on all pages and in their order.
  save() {
    const lines = Map.groupBy(this.data.frameRows.keys(), (line) => this.data.frameRows[line]);
    saveCsv(this.data.name, unpacked(this.data.frame), this.rows.flatMap((row) => lines.get(row)));
  }

  print() {
    const rows = this.rows.slice(0, MOST_PRINTED_ROWS);
    const tables = printedTables(this.columns, rows, this.data.rows, (row, at) => this.cell(row, at));
    const place = make("p", { className: "aside" }, this.placeText(0, rows.length));
    this.root.querySelector(".printed").replaceChildren(...tables, place);
    this.root.classList.add("has-parts");
  }
}
