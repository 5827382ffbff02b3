// The totals of whichever tables are shown: tiles, trends and a line for each owner.

const NO_OWNER = "No owner";

// The sizes and the worst severity of each step of the axis, newest first, are worked out once.
for (const t of tables) {
  let size = t.size;
  t.sizes = t.sizes && [size, ...t.sizes.map((drop) => (size -= (drop * Math.max(t.size, 1)) / 1000))];
  t.worst = new Uint8Array(axis.steps);
  for (const p of t.periods) {
    for (let step = Math.max(Math.floor(p.to / axis.step), 0); step < axis.steps && step * axis.step <= p.from; step++) t.worst[step] = Math.max(t.worst[step], rank(p.severity));
  }
  const then = t.periods.findLast((p) => p.from >= WEEK && p.severity !== "gap");
  t.worsened = then ? Math.sign(rank(t.severity) - rank(then.severity)) : 0;
}

function totalOf(some) {
  const total = { tables: some.length, unwell: 0, measured: 0, compared: 0, size: 0, growth: 0, reclaimable: 0, leftOut: 0, dormant: 0, dormantSize: 0, worse: 0, better: 0 };
  for (const t of some) {
    total.unwell += t.severity !== "ok";
    total.measured += t.size !== null;
    total.compared += t.growth !== null;
    total.size += t.size;
    total.growth += t.growth;
    total.reclaimable += t.reclaimable;
    total.leftOut += t.leftOut ?? 0;
    total.dormant += t.dormant;
    total.dormantSize += t.dormant && t.size;
    total.worse += t.worsened > 0;
    total.better += t.worsened < 0;
  }
  return total;
}

const tile = (id, label, value, ...remarks) => html("div.tile", { id }, heading(label), html("b", value), remarks.map((remark) => remark && html("p", remark)));

function tilesOf(some) {
  const total = totalOf(some);
  const among = (known) => known < total.tables && `in ${number(known)} of ${count(total.tables, "table")}`;
  const measured = (value) => (total.measured ? value : "–");
  return [
    tile("size", "Size", measured(bytes(total.size)), `${measured(cost(total.size))} a month at $${price} per GiB`, among(total.measured),
      total.leftOut && `without ${bytes(total.leftOut)} outside partitions or not Hudi's`),
    tile("week", "This week", total.compared ? change(total.growth) : "–", total.compared ? among(total.compared) : "needs a week of full audits",
      total.worse + total.better && `${number(total.worse)} got worse, ${number(total.better)} better`),
    tile("reclaimable", "Reclaimable", measured(bytes(total.reclaimable)), total.measured && `${cost(total.reclaimable)} a month`),
    tile("dormant", "Dormant", count(total.dormant, "table"), total.dormant && `${bytes(total.dormantSize)}, ${cost(total.dormantSize)} a month`),
    ...(axis.steps > 1 ? [sizeTrend(some.filter((t) => t.sizes)), healthTrend(some)]
      : [["size-trend", "Size over time"], ["health-trend", "Not healthy over time"]].map(([id, label]) => tile(id, label, "–", "needs two days of history"))),
  ];
}

function sizeTrend(measured) {
  const sizes = new Float64Array(axis.steps + 1);
  for (const t of measured) for (let step = 0; step <= axis.steps; step++) sizes[step] += t.sizes[step];
  const low = Math.min(...sizes), range = Math.max(...sizes) - low;
  const points = [...sizes].map((size, step) => `${100 - (100 * step) / axis.steps},${range ? 95 - (90 * (size - low)) / range : 50}`);
  const [from, to] = [axis.steps, 0].map((step) => `${date(Math.min(step * axis.step, axis.span))}: ${measured.length ? bytes(Math.max(sizes[step], 0)) : "–"}`);
  return html("div.tile.trend", { id: "size-trend" }, heading("Size over time"),
    picture("chart", `From ${from} to ${to}`, { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, svg("polyline", { points: points.join(" ") })), ends(from, to));
}

function healthTrend(some) {
  const steps = Array.from({ length: axis.steps }, () => [0, 0, 0, 0]);
  for (const t of some) for (let step = 0; step < axis.steps; step++) steps[step][t.worst[step]]++;
  const unwell = steps.map(([healthy]) => some.length - healthy), most = Math.max(...unwell, 1);
  const bars = steps.map((tally, step) => ["critical", "unknown", "warning"].map((severity) => tally[rank(severity)] &&
    column(severity, axis.steps - 1 - step, axis.steps, sum(tally.slice(rank(severity) + 1), (n) => n), tally[rank(severity)], most,
      `${number(tally[rank(severity)])} ${severity} in the ${duration(axis.step)} to ${moment(step * axis.step)}`)));
  const [from, to] = [axis.steps - 1, 0].map((step) => `${date(step * axis.step)}: ${number(unwell[step])}`);
  return html("div.tile.trend", { id: "health-trend" }, heading("Not healthy", `in each ${duration(axis.step)}`), picture("chart", `From ${from} to ${to}`, bars), ends(from, to));
}

function ownersOf(some, choose) {
  const owners = [...Map.groupBy(some, (t) => t.owner)].map(([owner, own]) => ({ owner, ...totalOf(own) })).sort((a, b) => b.size - a.size);
  return html("table", line("tr.soft", "Owner", "Tables", "Not healthy", "Size", "This week", "A month", "Reclaimable", "Dormant", "Dormant, a month"),
    owners.map((o) => line("tr", button(".link", () => choose(o.owner), html("bdi", breakable(o.owner || NO_OWNER))), number(o.tables), number(o.unwell),
      o.measured ? bytes(o.size) : "–", o.compared ? change(o.growth) : "–", o.measured ? cost(o.size) : "–", o.measured ? bytes(o.reclaimable) : "–", number(o.dormant), cost(o.dormantSize))));
}
