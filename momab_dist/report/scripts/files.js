// Reading what packing.py wrote, and handing files and text to the reader.

const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

// A number as Python reads it. JavaScript writes the shortest text that gives the same float.
const floatText = (value) => (isNaN(value) ? "" : String(value).replace("Infinity", "inf"));
const floatOf = (text) => parseFloat(text.replace("inf", "Infinity"));

// Each column as its name, and a function from a row's position to its text.
function unpacked(columns) {
  return columns.map(({ name, floats, texts, codes, width }) => {
    const bytes = new DataView(bytesOf(floats ?? codes).buffer);
    if (floats !== undefined) return { name, text: (row) => floatText(bytes.getFloat64(8 * row, true)) };
    return { name, text: (row) => texts[width === 1 ? bytes.getUint8(row) : bytes.getUint32(4 * row, true)] };
  });
}

const rowCount = ([{ floats, codes, width }]) => atob(floats ?? codes).length / (width ?? 8);

function save(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const fileName = (words) => words.replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "").slice(0, 120);
const saveSvg = (words, content) => save(`${fileName(words)}.svg`, content, "image/svg+xml");

function saveCsv(words, columns, rows) {
  const field = (text) => (/[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const line = (texts) => `${texts.map(field).join(",")}\n`;
  const lines = rows.map((row) => line(columns.map((column) => column.text(row))));
  save(`${fileName(words)}.csv`, line(columns.map((column) => column.name)) + lines.join(""), "text/csv");
}

function offerFigure(figure) {
  const image = figure.querySelector("img");
  const csv = () => {
    const columns = dataOf(figure);
    saveCsv(image.alt, unpacked(columns), range(0, rowCount(columns)));
  };
  const svg = () => saveSvg(image.alt, bytesOf(image.src.split(",")[1]));
  figure.querySelector(".actions").append(button("Save SVG", svg), button("Save CSV", csv));
}

function offerText(block) {
  const status = make("span", { className: "aside", role: "status" });
  const copy = async () => {
    getSelection().selectAllChildren(block);
    try {
      await navigator.clipboard.writeText(block.textContent);
      status.textContent = "Copied.";
    } catch {
      status.textContent = "The text is selected. Copy it with your keyboard.";
    }
    setTimeout(() => status.replaceChildren(), 4000);
  };
  const { file } = block.dataset;
  const saving = file ? [button("Save YAML", () => save(file, `${block.textContent}\n`, "text/yaml"))] : [];
  block.after(make("div", { className: "controls" }, button("Copy", copy), ...saving, status));
}
