// Sets up each part of the page.

document.querySelectorAll(".table").forEach((root) => new Table(root));
document.querySelectorAll("#chooser").forEach((root) => new Chooser(root));
document.querySelectorAll("figure").forEach(offerFigure);
document.querySelectorAll("pre.copy").forEach(offerText);

// Following these links as usual would replace the fragment, and so the reader's choices.
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    const section = Object.assign(document.querySelector(link.hash), { tabIndex: -1 });
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  };
}

addEventListener("beforeprint", () => document.querySelectorAll(".snippet").forEach((one) => (one.open = true)));
