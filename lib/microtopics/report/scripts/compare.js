// The view that compares how two groups divide their posts among themes and topics.

import { addressOf, go } from "./address.js";
import { missingNote } from "./card.js";
import { groupings, themes, topics } from "./content.js";
import { byId, element, refill } from "./dom.js";
import { counted, percent, sum } from "./numbers.js";
import { folded, linkTo, menu, note } from "./parts.js";

const ROWS_SHOWN = 20;
const SIDES = ["a", "b"];

export function showComparison(place) {
  const grouping = place.compare ?? groupings[0];
  const heading = element("h1", { tabindex: -1 }, "Compare two groups");
  if (!grouping)
    return refill(byId("compare"), heading, note("The posts have no groups. --keep stores a column to compare by."));
  const { name, groups } = grouping;
  const first = Math.max(groups.indexOf(place.fields.a), 0);
  const asked = groups.indexOf(place.fields.b);
  const pair = [first, asked >= 0 && asked !== first ? asked : Number(first === 0)];
  const groupMenu = (side, index) => {
    const options = groups.map((group, row) => [
      group,
      `${group} (${counted(sum(grouping.topics.posts[row]), "post")})`,
    ]);
    const choose = (group) => go(addressOf({ compare: name, a: groups[pair[0]], b: groups[pair[1]], [side]: group }));
    return menu(`group-${side}`, index ? "Against" : "Group", options, groups[pair[index]], choose);
  };
  const columns = groupings.map((other) => [other.name, other.name]);
  refill(
    byId("compare"),
    heading,
    missingNote(place),
    note(
      "Shares of each group's own posts, over all time and with copies. A line is a 95% interval",
      name === "author" ? ". " : ", which takes the group's authors as the sample. ",
      "A difference is clear if it stands although so many were looked at.",
    ),
    element(
      "div",
      { class: "controls" },
      menu("column", "By", columns, name, (chosen) => go(addressOf({ compare: chosen }))),
      SIDES.map(groupMenu),
    ),
    differences("Themes", themes, grouping.themes, pair, groups),
    differences("Topics", topics, grouping.topics, pair, groups),
  );
}

// The largest difference first.
function differences(heading, items, { posts, low, high, clear }, pair, groups) {
  const clearRows = clear[[Math.min(...pair), Math.max(...pair)]] ?? [];
  const totals = pair.map((group) => sum(posts[group]));
  const compared = items.map((item) => {
    const sides = pair.map((group, side) => ({
      share: posts[group][item.row] / totals[side],
      low: low[group][item.row],
      high: high[group][item.row],
    }));
    return { item, sides, difference: sides[0].share - sides[1].share, isClear: clearRows.includes(item.row) };
  });
  compared.sort((one, other) => Math.abs(other.difference) - Math.abs(one.difference));
  const widest = Math.max(...compared.flatMap(({ sides }) => sides.map(({ high: end }) => end)));
  const [rows, button] = folded(
    compared.map((entry) => differenceRow(entry, widest)),
    ROWS_SHOWN,
    items[0].kind,
  );
  const titles = [
    element("th", { scope: "col" }, "Name"),
    pair.map((group, side) => element("th", { scope: "col", class: SIDES[side] }, element("bdi", {}, groups[group]))),
    element("th", { scope: "col", class: "ranges" }, `0 to ${percent(widest)}`),
    element("th", { scope: "col" }, "Points"),
  ];
  const table = element(
    "table",
    { class: "differences" },
    element("thead", {}, element("tr", {}, titles)),
    element("tbody", {}, rows),
  );
  return element("div", { class: "panel" }, element("h2", {}, heading), table, button);
}

function differenceRow({ item, sides, difference, isClear }, widest) {
  const ranges = sides.map(({ share, low, high }, side) =>
    element("div", {
      class: `range ${SIDES[side]}`,
      style: `--low:${low / widest};--share:${share / widest};--high:${high / widest}`,
    }),
  );
  const points = `${difference < 0 ? "−" : "+"}${Math.abs(100 * difference).toFixed(1)}`;
  return element(
    "tr",
    { class: isClear && "clear" },
    element("th", { scope: "row" }, linkTo(item)),
    sides.map(({ share, low, high }) =>
      element("td", { title: `${percent(low)} to ${percent(high)}` }, percent(share)),
    ),
    element("td", { class: "ranges" }, ranges),
    element("td", {}, points, element("small", {}, isClear ? "clear" : "unclear")),
  );
}
