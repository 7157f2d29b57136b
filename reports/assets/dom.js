"use strict";
// Building a page. Text reaches it only through these, and never as markup.

// As in text.c: what would be invisible, or would reorder the text around it, is spelt out.
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]/g;

function printable(value) {
  return String(value).replaceAll("\r\n", "\n").replace(UNSAFE, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return character < "\x80" ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`;
  });
}

// Attributes and children that are null, undefined or false are left out. Arrays are flattened.
function fill(node, attributes, children) {
  const isGiven = (value) => value !== null && value !== undefined && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (isGiven(value)) node.setAttribute(name, printable(value));
  }
  for (const child of children.flat(Infinity).filter(isGiven)) {
    node.append(child instanceof Node ? child : printable(child));
  }
  return node;
}

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function span(classes, ...children) {
  return html("span", { class: classes }, children);
}

function cell(classes, ...children) {
  return html("td", { class: classes }, children);
}

// As a scenario file would have it: "100ms", "1.5s", "900s".
function exactTime(ms) {
  return ms > 0 && ms < 1000 ? `${ms}ms` : `${ms / 1000}s`;
}

// For totals: "40ms", "1.2s", "26m 5s", "3h 12m".
function roughTime(ms) {
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (seconds === 0) return `${ms}ms`;
  if (minutes === 0) return `${Math.floor(ms / 100) / 10}s`;
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
