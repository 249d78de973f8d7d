// One item of advice, or one member of a group: why, whom it concerns, and how to do it.

import { address } from "../address.js";
import { doubts, items, newsOf, rules } from "../catalog.js";
import { data, readings } from "../data.js";
import { h, joined } from "../dom.js";
import { capitalised, count, money, sentence } from "../format.js";
import { badge, facts, heading, lead, list, note, section } from "../parts/layout.js";
import { columnLink, link, named, ownerLinks, prose, unlinked } from "../parts/links.js";
import { martDiagram } from "../parts/mart.js";
import { readerTable } from "../parts/readings.js";
import { command, diffSnippets, dismissal, snippet } from "../parts/snippets.js";
import { paged } from "../parts/table.js";
import { newsOfItem, statesOf } from "../parts/work.js";

/** @param {string} id */
export function itemPage(id) {
  const item = items.get(id);
  if (!item) return closedPage(id);
  const member = item.members.find((each) => each.advice.id === id);
  const members = member ? [member] : item.members;
  const { advice } = members[0];
  const isPart = id !== item.id;
  const kind = [
    link("#recommendations", "Advice"),
    h("b", { class: advice.category }, capitalised(advice.category)),
    isPart ? link(address(item.id), `part of item ${item.rank}`) : `item ${item.rank}`,
    statesOf(item).map((state) => [badge(state), " "]),
  ];
  const caveats = isPart ? advice.notes : item.caveats;
  return [
    heading(
      kind.filter((part) => [part].flat().length),
      unlinked(member ? advice.title : item.title),
    ),
    lead(prose(member ? advice.why : item.why, advice.model)),
    newsList(newsOfItem(item)),
    particulars(item, member),
    !member && section(count(members.length, "part"), memberList(item)),
    advice.mart && member && section("The design", martDiagram(advice.mart)),
    proof(members),
    section(
      "Before you act",
      list([...caveats, ...blindSpots(advice)].map((each) => prose(each, advice.model))),
    ),
    section("Doubts", doubtList(members.flatMap((each) => each.advice.doubts))),
    section("Do it", actions(id, members)),
    member && change(advice),
    member && audience(member),
  ];
}

/** What is no longer advised. @param {string} id */
function closedPage(id) {
  const news = newsOf(id).filter((each) => each.state !== "adoption");
  if (!news.length) return null;
  const owners = facts({ Owners: ownerLinks(news[0].owners) });
  return [
    heading([link("#news", "News"), "no longer advised"], prose(news[0].title)),
    newsList(news),
    owners,
  ];
}

/** That an item is new needs no more words than its badge. @param {Doc.News[]} news */
function newsList(news) {
  const told = news.filter((each) => each.state !== "new");
  return told.map((each) => h("p", {}, badge(each.state), " ", prose(each.detail || each.title)));
}

/** @param {Doc.Item} item @param {Doc.Member | undefined} member */
function particulars(item, member) {
  const { advice } = member ?? item.members[0];
  const isPart = Boolean(member) && item.members.length > 1;
  const saving = advice.impact.monthly_savings
    ? [`saves ${money(advice.impact.monthly_savings)} a month`]
    : [];
  const involved = [...new Set([advice.model, advice.target ?? advice.model, ...advice.related])];
  return facts({
    "It buys": sentence((isPart ? saving : item.gains).join("; ")),
    "Its rank": member && !isPart && prose(advice.rank_reason),
    Confidence: capitalised(isPart ? advice.confidence : item.confidence),
    Owners: ownerLinks(isPart ? advice.owners : item.owners),
    Involves: member && joined(involved.map((name) => named(name))),
    "First do": isPart && joined(advice.requires.map((id) => named(id))),
    Rule: [named(advice.rule), ": ", prose(rules.get(advice.rule)?.text.split("\n")[0] ?? "")],
  });
}

/** @param {Doc.Item} item */
function memberList(item) {
  const entry = (/** @type {Doc.Member} */ { advice, particulars }) => {
    const saving = advice.impact.monthly_savings;
    const title = h("h3", {}, link(address(advice.id), unlinked(advice.title)));
    const notes = list(particulars.map((each) => prose(each, advice.model)));
    const text = [h("p", {}, prose(advice.why, advice.model)), notes];
    return h(
      "li",
      {},
      h("div", {}, title, text),
      h("div", { class: "gains" }, saving && `${money(saving)} a month`),
    );
  };
  return paged("parts", item.members, (shown) => h("ol", { class: "work parts" }, shown.map(entry)));
}

/** @param {Doc.Member[]} members */
function proof(members) {
  const removed = members.flatMap((member) => Object.entries(member.removes));
  if (!removed.length) return null;
  const goes = removed.map(([model, columns]) =>
    columns.length
      ? [joined(columns.map((column) => columnLink(model, column))), " of ", named(model)]
      : named(model),
  );
  const ids = members.map(({ advice }) => advice.id);
  const isWaiting = members.some(({ advice }) => advice.requires.some((id) => !ids.includes(id)));
  const checked = `In ${count(data.history_days, "day")} of log, no consumer named what goes or took it through \`*\`.
    Nothing that stays is built from it, and no key, hook or other model's test needs it.
    ${isWaiting ? "It is still used by what other cuts remove, so those come first." : ""}`;
  const others = readerTable(
    "others",
    members.flatMap((member) => readings(member.bystanders)),
  );
  return [
    section("What goes, and the proof", paged("goes", goes, list), h("p", {}, unlinked(checked))),
    section("Who else would notice", others || note("No monitor names it, and nobody has peeked at it.")),
  ];
}

/** @param {Doc.Recommendation} advice */
function blindSpots(advice) {
  return advice.category === "prune" ? data.blind_spots : [];
}

/** By the step that settles them. @param {string[]} ids */
function doubtList(ids) {
  const known = [...new Set(ids)].flatMap((id) => doubts.get(id)?.doubt ?? []);
  const entries = [...Map.groupBy(known, ({ remedy }) => remedy)].map(([remedy, alike]) => [
    alike.map(({ reason }) => h("p", {}, prose(sentence(reason)))),
    h("p", {}, h("b", {}, link(address("doubt", alike[0].id), "To settle it"), ": "), prose(remedy)),
  ]);
  return list(entries);
}

/** @param {string} id @param {Doc.Member[]} members */
function actions(id, members) {
  const canApply = members.every(({ advice }) => advice.has_edit);
  const isProvisional = members.some(({ advice }) => advice.is_provisional);
  const canDeprecate = canApply && members.every(({ removes }) => Object.keys(removes).length);
  const apply = isProvisional
    ? command("Write the change despite its doubts", "apply", "--force", id)
    : command("Write the change into the dbt project", "apply", id);
  return [
    canDeprecate && command("Announce the cut first, and remove nothing yet", "deprecate", id),
    canApply ? apply : h("p", {}, unlinked("`advisor apply` does not write this change.")),
    snippet("SQL for you to run", members.flatMap(({ advice }) => advice.statement ?? []).join("\n")),
    dismissal("Or dismiss it", id),
    note(
      `Run commands in ${data.arguments ? "the folder in which the report was made" : "the dbt project"}.`,
    ),
  ];
}

/** @param {Doc.Recommendation} advice */
function change(advice) {
  const queries = [
    snippet("A sample query", advice.sample_query),
    snippet("The same query, after the change", advice.rewritten_query),
  ];
  return section(
    advice.diff || advice.mart ? "The change" : "The queries",
    advice.diff ? diffSnippets(advice.diff) : snippet("The model's SQL", advice.mart?.sql),
    advice.sample_query && h("div", { class: "pair" }, queries),
  );
}

/** @param {Doc.Member} member */
function audience(member) {
  const readers = readerTable("readers", readings(member.readings));
  const title = member.advice.category === "promote" ? "Who asks for it" : "Whose queries it concerns";
  return readers && section(title, note(member.demand), readers);
}
