// Making elements. Children that are strings stay text.
"use strict";

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const button = (text, onclick) => make("button", { type: "button", onclick }, text);
const count = (number) => number.toLocaleString("en");
const range = (start, stop) => Array.from({ length: stop - start }, (_, step) => start + step);
const dataOf = (element) => JSON.parse(element.querySelector("script").textContent);
const collator = new Intl.Collator("en", { numeric: true });
