// A person, a job, a dashboard, and an owner.

import { address } from "../address.js";
import { dashboards, dashboardsOwnedBy, itemsOwnedBy, modelsOwnedBy, owners, readers } from "../catalog.js";
import { columnReadings, data, detailOf, readings } from "../data.js";
import { h, joined } from "../dom.js";
import { ageOf, day, number, sum, WINDOW } from "../format.js";
import { dashboardNode } from "../lineage/graph.js";
import { lineageSection } from "../lineage/picture.js";
import { facts, figures, heading, section } from "../parts/layout.js";
import { code, link, named, ownerLinks, readerLink } from "../parts/links.js";
import { columnsField, latest, through } from "../parts/readings.js";
import { lastReadField, numberField, table, textField } from "../parts/table.js";
import { adviceSection, workList } from "../parts/work.js";
import { adviceForReader } from "../touching.js";
import { joinTable, modelTable } from "./models.js";
import { dashboardTable, modelsOf, readsOf } from "./readers.js";

/** @import { ModelReading, Reader } from "../catalog.js" */

/** @param {string} name */
export function readerPage(name) {
  const reader = readers.get(name);
  if (!reader) return null;
  const alsoOwner = owners.has(name) && link(address("owner", name), "also an owner");
  return [
    heading([link("#readers", "Readers"), reader.kind, alsoOwner], name),
    totals(reader),
    section("What they read", modelsRead(reader)),
    rest(reader, "Advice that touches their queries"),
  ];
}

/** @param {string} tool @param {string} name */
export function dashboardPage(tool, name) {
  const dashboard = dashboards.get(address("dashboard", tool, name ?? ""));
  if (!dashboard) return null;
  const content = dashboard.saved?.content;
  const url = content?.url?.match(/^https?:\/\/.*/)?.[0];
  return [
    heading([link("#dashboards", "Dashboards"), dashboard.tool ?? "dbt exposure"], dashboard.name),
    totals(dashboard),
    facts({
      Owners: ownerLinks(content?.owners ?? []),
      "Defined in": content?.place && code(content.place),
      "Last viewed": content?.last_viewed && day(ageOf(content.last_viewed)),
      Address: url && h("a", { href: url, rel: "noreferrer" }, url),
    }),
    lineageSection(dashboardNode(dashboard)),
    section("What it depends on", modelsRead(dashboard)),
    section("Who runs it", viewers(dashboard)),
    rest(dashboard, "Advice that touches it"),
  ];
}

/** @param {Reader} reader */
function totals(reader) {
  const all = [...reader.reads, ...reader.outside];
  const models = modelsOf(reader).size;
  return figures({
    [models === 1 ? "model" : "models"]: number(models),
    [`table reads ${WINDOW}`]: all.length > 0 && number(readsOf(reader)),
    "last read": all.length > 0 && day(latest(all)),
  });
}

/** @param {Reader} reader */
function modelsRead(reader) {
  const byModel = Map.groupBy(reader.reads, ({ model }) => model.name);
  const rows = [...modelsOf(reader)].map((name) => ({ name, reads: byModel.get(name) ?? [] }));
  const asks = (/** @type {{ reads: ModelReading[] }} */ { reads }) => sum(reads, (each) => each.asks);
  const ways = {
    label: "Through",
    cell: (/** @type {typeof rows[0]} */ { reads }) => joined(reads.map(through), "; "),
  };
  return table(
    "models",
    rows.sort((a, b) => asks(b) - asks(a)),
    [
      textField(
        "Model",
        ({ name }) => name,
        ({ name }) => named(name),
      ),
      ...(reader.tool === undefined ? [ways] : []),
      ...(reader.reads.length
        ? [
            numberField("Asks", asks),
            lastReadField((/** @type {typeof rows[0]} */ { reads }) => latest(reads)),
          ]
        : []),
      columnsField(({ name, reads }) => ({ model: name, columns: columnsNeeded(reader, name, reads) })),
    ],
  );
}

/** @param {Reader} reader @param {string} name @param {ModelReading[]} reads */
function columnsNeeded({ identities, saved }, name, reads) {
  const columns = reads.length ? detailOf(reads[0].model).columns : [];
  const read = columns.filter((column) => columnReadings(column).some(({ who }) => identities.has(who)));
  return [...new Set([...read.map((column) => column.name), ...(saved?.needs[name] ?? [])])];
}

/** @param {Reader} dashboard */
function viewers({ reads, outside }) {
  const byName = Map.groupBy([...reads, ...outside], ({ who }) => who.name);
  const rows = [...byName].map(([name, theirs]) => ({
    name,
    reads: sum(theirs, (each) => each.asks),
    age: latest(theirs),
  }));
  return table(
    "viewers",
    rows.sort((a, b) => b.reads - a.reads),
    [
      textField(
        "Reader",
        ({ name }) => name,
        ({ name }) => readerLink(name),
      ),
      numberField("Reads", ({ reads }) => reads),
      lastReadField(({ age }) => age),
    ],
  );
}

/** @param {Reader} reader @param {string} adviceTitle */
function rest(reader, adviceTitle) {
  const outside = table("tables", reader.outside, [
    textField(
      "Table",
      (each) => each.table.name,
      (each) => named(each.table.name),
    ),
    { label: "Through", cell: through },
    numberField("Asks", ({ asks }) => asks),
    lastReadField(({ age }) => age),
  ]);
  const joins = data.joins.flatMap((join) => {
    const theirs = readings(join.readings).filter(({ who }) => reader.identities.has(who));
    const byBi = theirs.filter(({ who }) => who.kind === "bi");
    return theirs.length
      ? [{ ...join, asks: sum(theirs, (each) => each.asks), bi_asks: sum(byBi, (each) => each.asks) }]
      : [];
  });
  return [
    section("Tables outside dbt", outside),
    section(
      "Joins",
      joinTable(
        joins.sort((a, b) => b.asks - a.asks),
        false,
      ),
    ),
    adviceSection(adviceForReader(reader), adviceTitle),
  ];
}

/** @param {string} name */
export function ownerPage(name) {
  if (!owners.has(name)) return null;
  const alsoReader = readers.has(name) && link(address("reader", name), "also a reader");
  const news = data.news.filter((each) => each.owners.includes(name) && each.state !== "new");
  return [
    heading([link("#owners", "Owners"), alsoReader], name),
    adviceSection(itemsOwnedBy(name), "Their work list"),
    section("Their news", workList(news, "news")),
    section("Their models", modelTable(modelsOwnedBy(name))),
    section("Their dashboards", dashboardTable(dashboardsOwnedBy(name))),
  ];
}
