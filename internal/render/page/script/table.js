// One table: its row, and what the row opens to.

// An unmeasured figure is a dash, never 0.
const figure = (label, value, format) => html(`span.figure${value ? "" : ".soft"}`, { "data-label": label }, value === null ? "–" : format(value));

function summaryOf(t) {
  const badge = t.status === "EXPIRED" ? "expired" : (SEVERITIES[t.severity] ?? t.severity);
  return html("summary",
    html("span.badge", badge),
    html("span.who", html("bdi.name", breakable(t.label)), " ", html("bdi.soft", t.owner), " ",
      [t.stack, t.snoozes.length && "snoozed", t.dormant && "dormant", t.advice && "advice", t.expired && badge !== "expired" && "expired"].map((tag) => tag && [html("span.tag", tag), " "])),
    html("span.headline", (t.severity === "ok" && t.advice?.summary) || t.headline),
    figure("Size", t.size, bytes), figure("This week", t.growth, change), figure("A month", t.size, cost), figure("Reclaimable", t.reclaimable, bytes),
    strip(t),
    html("span.soft.age", { title: moment(t.audited), "data-audited": t.audited }));
}

// The worse is drawn on top, and wide enough that five minutes show in a month.
function strip(t) {
  const drawn = t.periods.filter((p) => p.to < axis.span).sort((a, b) => rank(a.severity) - rank(b.severity));
  return picture("strip", "Health over time", drawn.map((p) => {
    const from = Math.min(p.from, axis.span), width = Math.max(from - p.to, axis.span / 125);
    return band(p.severity, axis.span - Math.max(from, width), width, axis.span, `${p.status} from ${moment(p.from)}, for ${duration(p.from - p.to)}`);
  }));
}

// prose sets apart the commands between backticks, if those pair up, and breaks no line inside a flag.
function prose(text) {
  const parts = text.split("`");
  return parts.length % 2 ? parts.map((part, i) => (i % 2 ? html("code", part.split(/(--[a-z-]{1,24})/).map((word, j) => (j % 2 ? html("span.whole", word) : word))) : part)) : text;
}

const term = (label, values) => values?.[0] && [html("dt", label), values.map((value) => html("dd", value))];

function evidenceOf(f, next) {
  return html("dl",
    term("Evidence", f.evidence), term("Threshold", [f.threshold]),
    term("Instants", [f.instants?.map((instant) => [html("code", instant), " "])]),
    term("Files", [f.paths && html("details", html("summary", count(f.paths.length, "example")), html("ul", f.paths.map((path) => html("li", path))))]),
    f.doNotDelete && [html("dt.keep", "Do not delete"), html("dd", prose(f.doNotDelete))],
    f.remedy && f.remedy !== next && term("Remedy", [prose(f.remedy)]));
}

function findingsOf(t) {
  const shown = t.severity !== "ok" && t.next;
  return t.findings.map((f, i) => f.effect
    ? [!t.findings[i - 1].effect && heading("Its effects"),
      html(`details.effect.${f.severity}`, html("summary", html("span.badge", f.severity), " ", html("b", f.code), " ", f.summary), evidenceOf(f))]
    : html(`article.finding.${f.severity}`, html("h3", html("span.badge", f.severity), " ", f.code),
      html("p", f.summary), evidenceOf(f, shown)));
}

const LANES = { commit: "Writes", deltacommit: "Writes", replacecommit: "Writes", clean: "Cleans", rollback: "Rollbacks", restore: "Rollbacks" };

const ROW_KINDS = ["inserted", "updated", "deleted"];

// rowBars has a bar over each commit of the timeline.
function rowBars(rows, instants) {
  const total = (counts) => sum(counts ?? [], Number), most = Math.max(...rows.map(total));
  return most > 0 && [
    html("div", "Rows"),
    html("div",
      html("p.axis", html("span", ROW_KINDS.map((kind) => [html(`i.${kind}`), kind, " "])), html("span", `up to ${number(most)} a commit`)),
      picture("chart.rows", "The rows that each commit changed", rows.map((counts, i) => counts?.map((n, kind) => n &&
        column(ROW_KINDS[kind], i, rows.length, total(counts.slice(0, kind)), n, most, `${instants[i]}: ${counts.map((n, kind) => `${number(n)} ${ROW_KINDS[kind]}`).join(", ")}`))))),
  ];
}

function timelineOf({ marks, instants, rows, first, last }) {
  const laneOf = ([action]) => LANES[action] ?? "Services";
  const lanes = ["Writes", "Services", "Cleans", "Rollbacks"].filter((lane) => marks.some((mark) => laneOf(mark) === lane));
  const y = (lane) => 24 * lanes.indexOf(lane) + 12;
  const dot = ([action, verdict, tone], i) => svg(verdict ? `circle.pending.${tone}` : "circle",
    { cx: percent(i + 0.5, marks.length), cy: y(laneOf([action])), r: verdict ? 7 : 3.5 }, svg("title", `${instants[i]} ${action}, ${verdict ?? "completed"}`));
  return [
    heading("Timeline", `${count(marks.length, "instant")}, oldest first`),
    html("div.timeline", rowBars(rows, instants), html("div", lanes.map((lane) => html("div", lane))),
      picture("lanes", "The timeline's instants by kind", { height: 24 * lanes.length }, lanes.map((lane) => svg("line", { x2: "100%", y1: y(lane), y2: y(lane) })), marks.map(dot)),
      ends(moment(60 * first), moment(60 * last))),
  ];
}

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

// The mask has a bit for each hour of the week, from Monday 00:00 UTC and the highest bit.
function restsOf(mask) {
  const bits = [...mask].map((digit) => parseInt(digit, 16).toString(2).padStart(4, "0")).join("");
  const hour = (n) => `${WEEKDAYS[Math.floor(n / 24) % 7]} ${String(n % 24).padStart(2, "0")}:00`;
  return [
    picture("split.week", "The hours of the week in which the table is written",
      [...bits.matchAll(/0+/g)].map(({ 0: { length }, index }) => band("live", index, length, bits.length, `written from ${hour(index)} to ${hour(index + length)} UTC`))),
    html("p.bounds", WEEKDAYS.map((day) => html("span", day))),
  ];
}

function rhythmOf({ every, grace, due, quiet, rows }) {
  return [
    heading("Rhythm", quiet && "it rests in the grey hours, in UTC"),
    quiet && restsOf(quiet),
    html(`p.rhythm${every ? "" : ".soft"}`,
      every ? `Writes come about ${duration(every)} apart. The next ${due > 0 ? "was" : "is"} due on ${moment(60 * due)}, and may be ${duration(grace)} late.`
        : "None is known: the table is young, or its writes are irregular.",
      rows?.most && ` A commit that inserts and updates under ${number(rows.least)} or over ${count(rows.most, "row")} is unusual.`),
  ];
}

const line = (selector, head, ...cells) => html(selector, html("th", head), cells.map((cell) => html("td", cell)));

function storageOf(t) {
  const shares = SHARES.map(([tone, label], i) => ({ tone, label, files: t.shares[i][0], size: t.shares[i][1] })).filter((s) => s.files);
  const [otherFiles] = t.shares.at(-1);
  const heaviest = t.heaviest?.[0]?.[1];
  return [
    heading("Storage", t.growth !== null && `${change(t.growth)} this week`),
    picture("split", "Storage by what keeps it", shares.map((s, i) => band(s.tone, sum(shares.slice(0, i), (s) => s.size), s.size, t.size, s.label))),
    html("table", line("tr.soft", "", "files", "size", "a month"),
      shares.map((s) => line("tr", [html(`i.${s.tone}`), s.label], number(s.files), bytes(s.size), cost(s.size))),
      line("tr.total", "total", number(sum(shares, (s) => s.files)), bytes(t.size), cost(t.size)),
      t.reclaimable && line("tr", "of which reclaimable", "", bytes(t.reclaimable), cost(t.reclaimable)),
      otherFiles && line("tr.left-out", "not in the total: outside any partition, or not written by Hudi", number(otherFiles), bytes(t.leftOut), cost(t.leftOut))),
    heaviest && [
      heading("Heaviest partitions", `${t.heaviest.length} of ${number(t.partitions)}`),
      html("table.partitions", t.heaviest.map(([name, size, spare]) => line("tr", html("bdi", breakable(name || "(the table's root)")),
        svg("svg", { "aria-hidden": true }, band("kept", 0, size - spare, heaviest), band("cleanable", size - spare, spare, heaviest)),
        bytes(size), html("span.soft", spare && `${bytes(spare)} reclaimable`)))),
    ],
  ];
}

// The bar at i counts the file groups from bound(i) to bound(i + 1).
function fileSizesOf(counts) {
  const bound = (i) => (i ? (sizeBound * 2 ** i) / 2 : 0), label = (i) => bytes(bound(i)).replace(".0", ""), most = Math.max(...counts);
  const bars = Math.max(Math.ceil(counts.length / 4), 4) * 4;
  return [
    heading("File sizes", `${count(sum(counts, Number), "live file group")}, each with its logs`),
    picture("chart.file-sizes", "File groups by size", counts.map((n, i) => n && column("live", i, bars, 0, Math.max(n, most / 25), most, `${number(n)} from ${label(i)} to ${label(i + 1)}`))),
    html("p.bounds", [0, 1, 2, 3].map((quarter) => html("span", label((quarter * bars) / 4)))),
  ];
}

function bodyOf(t, copyLink) {
  return html("div.body",
    html("div",
      html("p.verdict", html("b", t.status), ["Readable", "Writable", "Fresh"].map((question, i) => html(`span.tag.${t.answers[i]}`, `${question}: ${t.answers[i]}`)),
        button(".copy", copyLink, "Copy link")),
      t.expired && html("p.expired", `This record has expired. What follows is from the last audit, which found ${t.expired}.`),
      t.severity !== "ok" && html("div.next", heading("Next step"), html("p", prose(t.next))),
      t.snoozes.map((snooze) => html("p.soft", "Snoozed: ", snooze)),
      findingsOf(t),
      t.notes.map((note) => html("p.note", "Note: ", note)),
      t.abridged && html("p.note", "To keep this page small, it leaves out this table's evidence, timeline and other details. ", html("code", "hudi-sentinel status"), " with its name shows them."),
      heading("Table", `as of its audit on ${moment(t.audited)}`),
      html("dl", !t.facts.some(([label]) => label === "Location") && term("Location", [breakable(t.key)]), t.facts.map(([label, value]) => term(label, [value])), term("Labels", t.labels))),
    html("div",
      t.timeline && timelineOf(t.timeline),
      t.pending.map((p) => html(`p.pending.${p.tone}`, p.line, html("br"), html("span.soft", p.reason))),
      t.rhythm && rhythmOf(t.rhythm),
      t.schemaChanges?.length && [heading("Schema changes", "newest first"),
        html("table.schema", t.schemaChanges.map(([minutes, severity, what]) => line(`tr.${severity}`, html("bdi", what), moment(60 * minutes))))],
      t.shares ? storageOf(t) : [heading("Storage"), html("p.soft", "Not measured: that takes a finished full audit.")],
      t.fileSizes?.length && fileSizesOf(t.fileSizes),
      t.checked !== null && [heading("Verified", `audits have read ${t.checked}% of the live bytes`), picture("split.verified", "The share that was verified", band("live", 0, t.checked, 100))],
      heading("Health over time"), strip(t), ends(moment(axis.span), moment(0)),
      html("table.changes", t.periods.slice(-6).reverse().map((p) => line(`tr.${p.severity}`, breakable(p.status), `from ${moment(p.from)}`, duration(p.from - p.to))))));
}
