// The data, and the helpers that the other scripts share. Text enters the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const moments = data.moments.sort((a, b) => a.frame - b.frame);
const events = data.events
  .map(([kind, object, start, end, from, to, announced]) => ({
    kind,
    object,
    start,
    end,
    from,
    to,
    announced,
  }))
  .sort((a, b) => a.start - b.start);

const COLOURS = ["#2f8be0", "#f08c1a", "#2aa86b", "#d9508f", "#8d6be0", "#18a9b8", "#b8a016", "#8a97a5"];
const kindColour = (kind) => COLOURS[kind] ?? `hsl(${(kind * 137.5) % 360} 55% 55%)`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function swatch(colour, className = "") {
  const made = element("i", `swatch ${className}`);
  made.style.background = colour;
  return made;
}

function clock(seconds, decimals = 2) {
  const size = Number(Math.abs(seconds).toFixed(decimals));
  if (size < 60) return `${seconds.toFixed(decimals)} s`;
  const rest = (size % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const minutes = Math.floor(size / 60);
  const larger =
    minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
  return `${seconds < 0 ? "-" : ""}${larger}:${rest}`;
}

// The item for which `distance` is least, or undefined if there is none.
const closest = (items, distance) =>
  items.reduce((best, item) => (distance(item) < distance(best) ? item : best), items[0]);
