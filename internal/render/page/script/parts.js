// The fleet's data, and what every part of the page is made from.

const byId = (id) => document.getElementById(id);

async function unpack(base64) {
  const zipped = new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))]);
  return JSON.parse(await new Response(zipped.stream().pipeThrough(new DecompressionStream("gzip"))).text());
}

const { now, price, sizeBound, axis, columns } = await unpack(byId("data").content.textContent);
const WEEK = 7 * 86400;
const SHARES = [["live", "live"], ["retained", "retained"], ["pinned", "pinned"], ["in_flight", "being written"], ["cleanable", "cleanable"], ["failed", "left by failed writes"]];
const SEVERITIES = { critical: "critical", unknown: "unknown", warning: "warning", ok: "healthy" };
const rank = (severity) => ({ gap: -1, ok: 0, warning: 1, critical: 3 })[severity] ?? 2;
const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);

const tables = (columns.name ?? []).map((_, order) => {
  const t = { order };
  for (const field in columns) t[field] = columns[field][order];
  t.headline ||= t.findings[0]?.summary;
  t.advice = t.findings.filter((f) => f.worth).sort((a, b) => b.worth - a.worth)[0];
  t.next ||= t.findings[0]?.remedy;
  t.size = t.shares && sum(t.shares.slice(0, SHARES.length), ([, bytes]) => bytes);
  t.reclaimable = t.shares && t.shares[4][1] + t.shares[5][1];
  t.leftOut = t.shares?.at(-1)[1];
  t.periods = t.periods.map(([minutes, status, severity], i, all) => ({ from: 60 * minutes, to: 60 * (all[i + 1]?.[0] ?? 0), status, severity }));
  t.words = [t.name, t.key, t.owner, t.stack, t.status, t.cause, ...t.labels, ...t.findings.map((f) => f.code)].join(" ").toLowerCase();
  return t;
});

// Children are nodes or text, never markup, so users' text stays text.
function fill(node, classes, children) {
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const child of children.flat(Infinity)) {
    if (child?.constructor === Object) for (const name in child) node.setAttribute(name, child[name]);
    else if (child) node.append(child);
  }
  return node;
}

// html("p.soft", {title}, "text", child) and svg(...) take attributes and children, and skip what is empty.
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, children);
}

function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

function button(selector, action, ...children) {
  const node = html("button" + selector, { type: "button" }, children);
  node.addEventListener("click", action);
  return node;
}

const percent = (part, whole) => `${whole > 0 ? (100 * part) / whole : 0}%`;
const heading = (title, aside) => html("h2", title, aside && html("span", aside));
const picture = (kind, label, ...shapes) => svg(`svg.${kind}`, { role: "img", "aria-label": label }, shapes);
const ends = (...labels) => html("p.axis", labels.map((label) => html("span", label)));

// band is a stretch of a horizontal bar, and column one of count upright bars.
const band = (tone, from, width, whole, title) => svg(`rect.${tone}`, { x: percent(from, whole), width: percent(width, whole), height: "100%" }, title && svg("title", title));
const column = (tone, i, count, from, height, whole, title) =>
  svg(`rect.${tone}`, { x: percent(i + 0.1, count), width: percent(0.8, count), y: percent(whole - from - height, whole), height: percent(height, whole) }, svg("title", title));

const grouped = new Intl.NumberFormat("en-US");
const number = (n) => grouped.format(n);
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

function bytes(n) {
  let unit = 0;
  for (; n >= 1023.95; unit++) n /= 1024;
  return unit ? `${n.toFixed(1)} ${"KMGTPE"[unit - 1]}iB` : `${Math.round(n)} B`;
}

const change = (n) => (n ? (n < 0 ? "−" : "+") + bytes(Math.abs(n)) : "0 B");

function cost(size) {
  const dollars = (size / 2 ** 30) * price;
  return !dollars ? "$0" : dollars < 0.01 ? "<$0.01" : dollars < 100 ? `$${dollars.toFixed(2)}` : `$${number(Math.round(dollars))}`;
}

function duration(seconds) {
  if (seconds < 60) return `${Math.max(Math.floor(seconds), 0)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${+(seconds / 3600).toFixed(1)} h` : count(Math.floor(seconds / 86400), "day");
}

// A moment in the data is seconds before now.
const moment = (ago) => new Date(1000 * (now - ago)).toUTCString().replace(/^\w+, 0?(.*):\d\d GMT$/, "$1 UTC");
const date = (ago) => moment(ago).split(" ", 2).join(" ");
const pageAge = () => Math.max(Date.now() / 1000 - now, 0);

// breakable lets a name wrap after its separators, and keeps its numbers whole.
function breakable(name) {
  return name.split(/(\d(?:[_.-]?\d){1,19})/).map((part, i) => (i % 2 ? html("span.whole", part) : part.split(/(?<=[_./])/).map((piece) => [piece, /[_./]$/.test(piece) && html("wbr")])));
}
