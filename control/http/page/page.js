// Asks for the status each second, and shows it.

import { Chart, element } from "./chart.js";
import { Change, age, bytes, count, duration, percent, rows, sum, whole } from "./figures.js";

const INTERVAL_MS = 1000;
const TIMEOUT_MS = 8000;

const byId = (id) => document.getElementById(id);
const requests = (shard) => shard.counters.api.requests;
const bytesIn = (shard) => shard.counters.partitions.appended_bytes;
const bytesOut = ({ counters: { partitions } }) => partitions.lent_bytes + partitions.copied_bytes;
const errors = (api) => sum(api.errors, (error) => error.count);
const shards = (status) => status.part((all) => all.shards).rows("index");
const apis = (status) => status.part((all) => all.requests).rows("api");
const total = (changes, read) => (changes.length ? sum(changes, (row) => row.rate(read)) : NaN);
const spread = (histogram) => [histogram.quantile(0.5), histogram.quantile(0.99)];
const usedShare = (folder) => 1 - folder.free_bytes / folder.size_bytes;
const poolShare = (pool) => pool.used_bytes / pool.limit_bytes;

function busyShare(shard) {
  const busy = shard.rate((row) => row.counters.loop.busy_ns);
  return busy / (busy + shard.rate((row) => row.counters.loop.idle_ns));
}

// A cache is meant to be full.
function fullestPool(shard) {
  const pools = shard.pools.filter((pool) => pool.name !== "block_cache");
  const pool = pools.reduce((a, b) => (poolShare(b) > poolShare(a) ? b : a));
  return `${percent(poolShare(pool))} ${pool.name}`;
}

function bar(share) {
  const made = element("span", "bar");
  made.style.setProperty("--share", `${100 * (share || 0)}%`);
  return element("span", "", made, percent(share));
}

const verdict = (good, text) => element("span", good ? "good" : "bad", text);

const CHARTS = [
  {
    title: "Requests a second",
    names: ["All", "Failed"],
    format: count,
    least: 10,
    read: (status) => [total(apis(status), (api) => api.count), total(apis(status), errors)],
  },
  {
    title: "Records' bytes a second",
    names: ["In", "Out"],
    format: bytes,
    least: 1024,
    step: 1024,
    read: (status) => [total(shards(status), bytesIn), total(shards(status), bytesOut)],
  },
  {
    title: "Shards' busy share",
    names: ["Mean", "Busiest"],
    format: percent,
    read(status) {
      const shares = shards(status).map(busyShare);
      return [sum(shares, Number) / shares.length, Math.max(...shares)];
    },
  },
  {
    title: "Produce latency",
    names: ["p50", "p99"],
    format: duration,
    least: 100,
    read: (status) =>
      spread(status.part((all) => rows(all.requests).find((r) => r.api === "Produce")?.duration)),
  },
  {
    title: "Commit latency",
    names: ["p50", "p99"],
    format: duration,
    least: 100,
    read: (status) => spread(status.part((all) => all.storage?.commits)),
  },
  {
    title: "Consumer lag, in offsets",
    names: ["All groups", "Worst"],
    format: count,
    least: 10,
    read: ({ now }) => [now.groups?.lag, now.groups?.worst?.[0]?.lag],
  },
].map((options) => ({ chart: new Chart(options), read: options.read }));

// A column is its heading, its class, and what makes its cell from a Change.
const TABLES = [
  {
    id: "groups",
    title: "Consumer groups",
    wide: true,
    note: ({ groups }) =>
      `Those that this broker coordinates, furthest behind first: ${whole(groups.worst.length)} ` +
      `of ${whole(groups.count)}.`,
    rows: (status) => status.part((all) => all.groups?.worst).rows("id"),
    columns: [
      ["Group", "name", ({ now }) => now.id],
      ["Lag", "number", ({ now }) => whole(now.lag) + (now.unmeasured_partitions ? " + ?" : "")],
      ["Worst partition", "number", ({ now }) => whole(now.max_lag)],
      ["Partitions", "number", ({ now }) => whole(now.partitions)],
      ["Members", "number", ({ now }) => whole(now.members)],
      ["State", "", ({ now }) => now.state],
      [
        "Clients",
        "name",
        ({ now }) => now.clients.join(", ") + (now.members > now.clients.length ? ", …" : ""),
      ],
    ],
  },
  {
    id: "shards",
    title: "Shards",
    wide: true,
    rows: shards,
    columns: [
      ["Shard", "", ({ now }) => now.index],
      ["Core", "", ({ now }) => now.core ?? "any"],
      ["Busy", "", (shard) => bar(busyShare(shard))],
      ["Connections", "number", ({ now }) => whole(now.connections)],
      ["Replicas", "number", ({ now }) => whole(now.replicas)],
      ["Requests/s", "number", (shard) => count(shard.rate(requests))],
      ["In/s", "number", (shard) => bytes(shard.rate(bytesIn))],
      ["Out/s", "number", (shard) => bytes(shard.rate(bytesOut))],
      ["Fullest pool", "number", ({ now }) => fullestPool(now)],
    ],
  },
  {
    id: "requests",
    title: "Requests",
    wide: true,
    rows: apis,
    columns: [
      ["API", "", ({ now }) => now.api],
      ["Requests/s", "number", (api) => count(api.rate((row) => row.count))],
      ["Failed/s", "number", (api) => count(api.rate(errors))],
      ["p50", "number", (api) => duration(api.part((row) => row.duration).quantile(0.5))],
      ["p99", "number", (api) => duration(api.part((row) => row.duration).quantile(0.99))],
      ["Total", "number", ({ now }) => whole(now.count)],
      [
        "Errors so far",
        "name",
        ({ now }) => now.errors.map((error) => `${error.name} ${whole(error.count)}`).join(", "),
      ],
    ],
  },
  {
    id: "ports",
    title: "Ports",
    wide: true,
    rows: (status) => status.part((all) => all.ports).rows("name"),
    columns: [
      ["Port", "", ({ now }) => now.name],
      ["Address", "", ({ now }) => now.address],
      ["Driver", "", ({ now }) => now.driver],
      ["Link", "", ({ now }) => verdict(now.link === "up", now.link)],
      ["Connections", "number", ({ now }) => whole(now.connections)],
      ["In/s", "number", (port) => bytes(port.rate((row) => row.counters.device.rx_bytes))],
      ["Out/s", "number", (port) => bytes(port.rate((row) => row.counters.device.tx_bytes))],
      ["Missed/s", "number", (port) => count(port.rate((row) => row.counters.device.rx_missed))],
      ["Resent/s", "number", (port) => count(port.rate((row) => row.counters.net.retransmits))],
    ],
  },
  {
    id: "folders",
    title: "Log folders",
    rows: (status) => status.part((all) => all.storage?.folders).rows("path"),
    columns: [
      ["Folder", "name", ({ now }) => now.path],
      ["State", "", ({ now }) => verdict(now.online, now.online ? "online" : "offline")],
      ["Used", "", ({ now }) => bar(usedShare(now))],
      ["Free", "number", ({ now }) => bytes(now.free_bytes)],
    ],
  },
  {
    id: "brokers",
    title: "Brokers",
    rows: (status) => status.part((all) => all.brokers).rows("id"),
    columns: [
      ["Id", "", ({ now }) => now.id],
      ["State", "", ({ now }) => verdict(!now.fenced, now.fenced ? "fenced" : "active")],
      ["Rack", "", ({ now }) => now.rack ?? "–"],
      ["Listeners", "name", ({ now }) => now.listeners.join(" ")],
    ],
  },
  {
    id: "quorum",
    title: "Metadata quorum",
    rows: (status) => status.part((all) => all.quorum).rows("id"),
    columns: [
      ["Node", "", ({ now }) => now.id],
      ["Role", "", ({ now }) => now.role],
      ["Log's end", "number", ({ now }) => whole(now.last_offset)],
    ],
  },
].map(makeTable);

function makeTable(table) {
  const headings = table.columns.map(([heading, kind]) => element("th", kind, heading));
  const [body, remark] = [element("tbody"), element("p", "note")];
  const grid = element("table", "", element("thead", "", element("tr", "", ...headings)), body);
  const parts = [element("h2", "", table.title), remark, element("div", "scroll", grid)];
  const card = element("section", table.wide ? "card wide" : "card", ...parts);
  return { ...table, body, remark, card: Object.assign(card, { id: table.id, hidden: true }) };
}

// What has not changed is left in place, so that a name can be selected and copied.
function update(parent, children) {
  for (const [i, child] of children.entries()) {
    const present = parent.children[i];
    if (!present) parent.append(child);
    else if (child.tagName === "TR") update(present, [...child.children]);
    else if (!present.isEqualNode(child)) present.replaceWith(child);
  }
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

function showTable(table, status) {
  const line = (row) => table.columns.map(([, kind, cell]) => element("td", kind, cell(row)));
  const lines = table.rows(status).map((row) => element("tr", "", ...line(row)));
  update(table.body, lines);
  table.card.hidden = !lines.length;
  if (lines.length && table.note) table.remark.textContent = table.note(status.now);
}

function showTiles({ cluster, partitions, shards: all }) {
  const tiles = [
    ["Connections", Array.isArray(all) ? sum(all, (shard) => shard.connections) : NaN],
    ["Partitions led here", partitions.led],
    ["Partitions in the cluster", cluster.partitions],
    ["Under-replicated", cluster.under_replicated_partitions, "warn"],
    ["Under min ISR", cluster.under_min_isr_partitions, "bad"],
    ["Offline", cluster.offline_partitions, "bad"],
  ].map(([name, value, alarm]) =>
    element("div", "card", element("dt", "", name), element("dd", value && alarm, whole(value))),
  );
  update(byId("tiles"), tiles);
}

function problemsOf(now) {
  const silent = Object.keys(now).filter((name) => now[name]?.error);
  const folders = rows(now.storage?.folders);
  return [
    !now.cluster.has_controller && "This node is not in touch with a controller.",
    silent.length > 0 && `These parts did not answer: ${silent.join(", ")}.`,
    ...rows(now.ports).map((port) => port.link !== "up" && `The link of ${port.name} is down.`),
    ...folders.map((folder) => !folder.online && `${folder.path} is offline.`),
    ...folders.map((folder) => usedShare(folder) > 0.9 && `${folder.path} is over 90% full.`),
  ].filter(Boolean);
}

function showState(state, problems) {
  byId("state").textContent = state;
  byId("state").className = `badge ${{ running: "good", unreachable: "bad" }[state] ?? "warn"}`;
  document.body.classList.toggle("stale", state === "unreachable");
  update(
    byId("problems"),
    problems.map((text) => element("li", "bad", text)),
  );
}

function showIdentity({ broker, cluster, process }) {
  document.title = `Millrace node ${broker.node_id}`;
  byId("node").textContent = `node ${broker.node_id}`;
  const facts = [
    broker.version,
    `up ${age(Math.floor(process.uptime_ms / 1000))}`,
    `cluster ${cluster.id}`,
    cluster.has_controller ? `controller ${cluster.controller_id}` : "no controller",
  ];
  byId("identity").textContent = facts.join(" · ");
}

// Counters begin again at a restart, so no rate spans one, or a reading with a part missing.
function show(now, before) {
  const elapsed = now.process.uptime_ms - before?.process.uptime_ms;
  const continues =
    elapsed > 0 && now.broker.pid === before.broker.pid && !before.shards.error;
  const status = new Change(now, continues ? before : undefined, continues ? elapsed / 1000 : NaN);
  showIdentity(now);
  showState(now.broker.state, problemsOf(now));
  showTiles(now);
  for (const { chart, read } of CHARTS) chart.add(read(status));
  for (const table of TABLES) showTable(table, status);
}

async function ask() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return response.ok ? await response.json() : undefined;
  } catch {
    return undefined;
  }
}

async function refresh(before) {
  const now = await ask();
  setTimeout(refresh, INTERVAL_MS, now);
  if (now) {
    show(now, before);
  } else {
    showState("unreachable", ["The broker does not answer. These figures are the last it gave."]);
    for (const { chart } of CHARTS) chart.add([]);
  }
}

byId("charts").append(...CHARTS.map(({ chart }) => chart.card));
byId("tables").append(...TABLES.map((table) => table.card));
refresh();
