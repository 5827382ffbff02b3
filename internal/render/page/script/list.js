// The view, which lives in the address, and the controls and list that show it.

const ROWS_AT_ONCE = 200;
const NOT_HEALTHY = ["critical", "unknown", "warning"];

// Values of one facet widen the choice; facets and search words narrow it.
const FACETS = {
  severity: (t) => t.severity, cause: (t) => t.cause, owner: (t) => t.owner, stack: (t) => t.stack,
  dormant: (t) => (t.dormant ? "yes" : "no"), snoozed: (t) => (t.snoozes.length ? "yes" : "no"), advice: (t) => (t.advice ? "yes" : "no"),
};

// Each order has its column's heading, its name in the menu and its key. A minus in the address reverses it.
const ORDERS = {
  worst: ["Status", "Worst first", (t) => t.order],
  name: ["Table and owner", "By name", (t) => t.alphabetical],
  size: ["Size", "Largest first", (t) => t.size && -t.size],
  growth: ["This week", "Most growth first", (t) => t.growth && -t.growth],
  cost: ["A month", "Dearest first", (t) => t.size && -t.size],
  reclaimable: ["Reclaimable", "Most reclaimable first", (t) => t.reclaimable && -t.reclaimable],
  audited: ["Audited", "Oldest audit first", (t) => -t.audited],
};

const alphabet = new Intl.Collator("en", { numeric: true });
const byName = Map.groupBy(tables, (t) => t.name), byKey = Map.groupBy(tables, (t) => t.key);
for (const t of tables) t.label = byName.get(t.name).some((other) => other !== t && other.stack === t.stack) ? t.key : t.name;
tables.toSorted((a, b) => alphabet.compare(a.label, b.label)).forEach((t, i) => (t.alphabetical = i));

let view, open, matching, limit;

// A link names its table by location, which means the same table on next week's page.
function linkedTable() {
  const found = (byKey.get(view.get("table")) ?? []).filter((t) => !t.stack || !view.has("in") || t.stack === view.get("in"));
  return found.length === 1 ? found[0] : undefined;
}

function setOpen(t) {
  view.delete("table");
  view.delete("in");
  if (t) view.set("table", t.key);
  if (t?.stack) view.set("in", t.stack);
}

function readAddress() {
  view = new URLSearchParams(location.hash.slice(1));
  let notice = "";
  const name = [...view.keys()][0]?.match(/^table-(.*?)(:\d+)?$/); // #table-NAME
  if (name) {
    const named = byName.get(name[0].slice("table-".length)) ?? [];
    view = new URLSearchParams(named.length === 1 ? "" : { q: name[1] });
    if (named.length === 1) setOpen(named[0]);
    else notice = `The link is to ${name[1]}, which is not the name of exactly one table here.`;
  } else if (!location.hash && tables.length && (tables.length === 1 || rank(tables[0].severity) > rank(tables[1].severity))) {
    setOpen(tables[0]); // with one table to look at, spare the click
  } else if (view.has("table") && !linkedTable()) {
    notice = `The link is to ${view.get("table")}, which is not the location of exactly one table here.`;
  }
  byId("search").value = view.get("q") ?? "";
  byId("owners").open = view.has("owners");
  draw(true);
  byId("notice").textContent = notice;
  if (location.hash && open) reveal(open.row.firstChild, true);
}

// An empty view is written too, since no hash at all opens the worst table.
const address = () => "#" + (view.toString().replace(/%2F/g, "/").replace(/%3A/g, ":") || "all");

function writeAddress(replace) {
  view.delete("all");
  if (location.hash !== address()) history[replace ? "replaceState" : "pushState"](null, "", address());
}

function choose(name, values, replace) {
  view.delete(name);
  for (const value of values) view.append(name, value);
  redraw(replace);
}

function redraw(replace) {
  draw(false);
  byId("notice").textContent = "";
  const top = byId("list").getBoundingClientRect().top - barHeight();
  if (top < 0) scrollBy(0, top);
  writeAddress(replace);
}

// filter returns the tables that match, and counts each facet's values among those that pass all else.
function filter() {
  const words = (view.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const facets = Object.entries(FACETS).map(([name, valueOf]) => ({ name, valueOf, chosen: view.getAll(name), counts: new Map() }));
  const found = tables.filter((t) => {
    if (!words.every((word) => t.words.includes(word))) return false;
    const failed = facets.filter((f) => f.chosen.length && !f.chosen.includes(f.valueOf(t)));
    for (const f of failed.length ? failed.length === 1 ? failed : [] : facets) f.counts.set(f.valueOf(t), (f.counts.get(f.valueOf(t)) ?? 0) + 1);
    return !failed.length;
  });
  return { found, counted: (name, values) => sum(values, (value) => facets.find((f) => f.name === name).counts.get(value)) };
}

function order() {
  const [, minus, name] = (view.get("sort") ?? "").match(/^(-?)(.*)/);
  return Object.hasOwn(ORDERS, name) ? { name, reversed: minus !== "" } : { name: "worst", reversed: false };
}

// draw shows the view. A link's table is shown even if the filters or the length of the list would hide it.
function draw(fromLink) {
  const { found, counted } = filter(), { name, reversed } = order(), key = ORDERS[name][2];
  matching = found.sort((a, b) => (key(a) === null) - (key(b) === null) || (reversed ? key(b) - key(a) : key(a) - key(b)));
  limit = ROWS_AT_ONCE;
  if (!fromLink && !matching.slice(0, limit).includes(linkedTable())) setOpen();
  for (const update of controls) update(counted);
  byId("totals").replaceChildren(...tilesOf(matching));
  drawOwners();
  drawRows();
}

function drawOwners() {
  if (byId("owners").open) byId("owners").lastChild.replaceChildren(ownersOf(matching, (owner) => { choose("owner", [owner]); byId("owner").focus(); }));
}

function drawRows() {
  const shown = matching.slice(0, limit), linked = linkedTable(), rest = matching.length - shown.length;
  if (linked && !shown.includes(linked)) shown.unshift(linked);
  byId("rows").replaceChildren(...shown.map(rowOf));
  byId("shown").textContent = matching.length === tables.length ? count(tables.length, "table") : `${number(matching.length)} of ${count(tables.length, "table")}`;
  byId("more").hidden = !rest;
  byId("more").textContent = `Show ${number(Math.min(rest, ROWS_AT_ONCE))} more of the other ${number(rest)}`;
  drawOpen();
  drawAges();
}

function rowOf(t) {
  if (!t.row) {
    t.row = html(`details.table.${t.severity}`, { "data-name": t.name }, summaryOf(t));
    t.row.firstChild.addEventListener("click", (event) => {
      event.preventDefault();
      toggle(t);
    });
  }
  return t.row;
}

function drawOpen() {
  if (open) {
    open.row.open = false;
    open.row.lastChild.remove();
  }
  open = linkedTable();
  if (open) fill(open.row, [], [{ open: "" }, bodyOf(open, copyLink)]);
}

// toggle keeps the row where it is, although a table above it may close.
function toggle(t) {
  const top = t.row.getBoundingClientRect().top;
  setOpen(t === open ? undefined : t);
  drawOpen();
  scrollBy(0, t.row.getBoundingClientRect().top - top);
  reveal(t.row.firstChild);
  writeAddress();
}

const bar = document.querySelector("nav");
const barHeight = () => (getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0);

// reveal brings what lies under the sticky bar, or with toTop anything, to just below it.
function reveal(node, toTop) {
  const below = node.getBoundingClientRect().top - barHeight() - 4;
  if (below < 0 || toTop) scrollBy(0, below);
}

// The file outlives its facts, so ages count to the reader's clock.
function drawAges() {
  for (const age of document.querySelectorAll("[data-audited]")) age.textContent = `${duration(pageAge() + Number(age.dataset.audited))} ago`;
  byId("stale").hidden = pageAge() < 30 * 60;
  byId("stale").textContent = `This snapshot is ${duration(pageAge())} old.`;
}

async function copyLink({ currentTarget: pressed }) {
  writeAddress(true);
  try {
    await navigator.clipboard.writeText(location.href);
    pressed.textContent = "Copied";
    setTimeout(() => (pressed.textContent = "Copy link"), 2000);
  } catch {
    prompt("Copy this link:", location.href); // a page that is served over plain HTTP has no clipboard
  }
}

// Controls are made once and then updated, so that they keep the focus.
const controls = [];

// A chip stands for values of a facet. One with several replaces what was chosen.
function chip(facet, values, tone, label) {
  const tally = html("b"), pressed = () => values.every((value) => view.getAll(facet).includes(value));
  const node = button(`.${tone}`, () => {
    const others = values.length > 1 ? [] : view.getAll(facet).filter((value) => value !== values[0]);
    choose(facet, pressed() ? others : [...others, ...values]);
  }, { name: facet, value: values.join() }, tally, " ", label);
  controls.push((counted) => {
    tally.textContent = number(counted(facet, values));
    node.classList.toggle("none", !counted(facet, values));
    node.setAttribute("aria-pressed", pressed());
  });
  return node;
}

function menu(facet, all, unnamed) {
  const select = byId(facet), values = [...new Set(tables.map(FACETS[facet]))].sort(alphabet.compare);
  select.hidden = !values.some(Boolean);
  select.append(html("option", all), ...values.map(() => html("option")));
  select.addEventListener("change", () => choose(facet, select.selectedIndex ? [values[select.selectedIndex - 1]] : []));
  controls.push((counted) => {
    values.forEach((value, i) => (select.options[i + 1].textContent = `${value || unnamed} (${number(counted(facet, [value]))})`));
    select.selectedIndex = values.indexOf(view.get(facet)) + 1;
  });
}

function sorter(name) {
  const node = button(`.sort.by-${name}`, () => choose("sort", [order().name === name && !order().reversed ? "-" + name : name]), ORDERS[name][0]);
  controls.push(() => fill(node, [], [{ "aria-pressed": order().name === name, "data-reversed": order().reversed }]));
  return node;
}

function addControls() {
  fill(byId("severities"), [], [
    Object.entries(SEVERITIES).map(([severity, label]) => chip("severity", [severity], severity, label)),
    chip("severity", NOT_HEALTHY, "info", "not healthy"),
    Object.entries({ dormant: "dormant", snoozed: "snoozed", advice: "with advice" })
      .map(([facet, label]) => tables.some((t) => FACETS[facet](t) === "yes") && chip(facet, ["yes"], "info", label)),
  ]);
  const causes = [...Map.groupBy(tables.filter((t) => t.cause), (t) => t.cause)].sort(([, a], [, b]) => rank(b[0].severity) - rank(a[0].severity) || b.length - a.length);
  fill(byId("causes"), [], [causes.length && html("span.soft", "Causes"), causes.map(([cause, [worst]]) => chip("cause", [cause], worst.severity, cause))]);
  menu("owner", "All owners", NO_OWNER);
  menu("stack", "All stacks");

  const [worst, name, size, growth, cost, reclaimable, audited] = Object.keys(ORDERS).map(sorter);
  byId("columns").append(worst, name, html("span", "Why"), size, growth, cost, reclaimable, html("span", `Last ${duration(axis.span)}`), audited);
  byId("sort").append(...Object.entries(ORDERS).map(([value, [, label]]) => html("option", { value }, label)));
  byId("sort").addEventListener("change", () => choose("sort", [byId("sort").value]));
  controls.push(() => (byId("sort").value = order().name));

  // Back undoes a search as a whole, and not letter by letter.
  byId("search").addEventListener("input", ({ target: { value } }) => choose("q", value ? [value] : [], view.has("q") && value !== ""));
  byId("clear").addEventListener("click", () => {
    for (const name of ["q", ...Object.keys(FACETS)]) view.delete(name);
    byId("search").value = "";
    redraw();
  });
  byId("copy").addEventListener("click", copyLink);
  byId("owners").addEventListener("toggle", ({ target }) => {
    if (target.open === view.has("owners")) return;
    if (target.open) view.set("owners", "shown");
    else view.delete("owners");
    drawOwners();
    writeAddress();
  });
  byId("more").addEventListener("click", () => {
    const first = matching[limit];
    limit += ROWS_AT_ONCE;
    drawRows();
    first.row.firstChild.focus();
  });
}

document.addEventListener("keydown", (event) => {
  const typing = event.target === byId("search");
  if (event.key === "Escape" && open) {
    event.preventDefault(); // or a search field would be emptied too
    const closed = open;
    toggle(closed);
    if (!typing) closed.row.firstChild.focus();
  } else if (event.key === "/" && !typing) {
    event.preventDefault();
    byId("search").focus();
  }
});
document.querySelector("main").addEventListener("focusin", ({ target }) => requestAnimationFrame(() => target.matches(":focus-visible") && reveal(target)));
addEventListener("hashchange", readAddress);
history.scrollRestoration = "manual";
byId("plain").remove();
byId("app").hidden = false;
addControls();
readAddress();
setInterval(drawAges, 60000);
