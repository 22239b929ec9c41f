// The topics as circles, with alike ones near each other.

import { addressOf, go } from "./address.js";
import { content, themes, topics } from "./content.js";
import { element, narrowScreen, refill, shape } from "./dom.js";
import { LINE_HEIGHT, circlesOf, labelsOf } from "./map_layout.js";
import { clamp, counted, percent } from "./numbers.js";
import { linkTo, note } from "./parts.js";

const ZOOMS = [1, 1.7, 2.8];
const PANEL_PADDING = 42; // pixels, of both sides
const LEAST_WIDTH = 240; // a frame that a notebook has not shown yet has no width

export function topicMap(ranked, panelWidth) {
  const drawn = ranked.filter(({ item }) => item.place);
  const width = Math.max(panelWidth - PANEL_PADDING, LEAST_WIDTH);
  const height = clamp(260 + 5 * drawn.length, 300, narrowScreen.matches ? 480 : 720);
  const frame = element("div", {
    class: "frame",
    style: `height:${height}px`,
    tabindex: 0,
    role: "group",
    "aria-label": "Map",
  });
  let level = 0;

  function zoom(change) {
    const before = ZOOMS[level];
    const middle = [(frame.scrollLeft + width / 2) / before, (frame.scrollTop + height / 2) / before];
    level = clamp(level + change, 0, ZOOMS.length - 1);
    refill(frame, mapDrawing(drawn, width * ZOOMS[level], height * ZOOMS[level]));
    frame.scrollTo(middle[0] * ZOOMS[level] - width / 2, middle[1] * ZOOMS[level] - height / 2);
  }

  zoom(0);
  const placed = topics.filter(({ place }) => place).length;
  const zoomButton = (change, sign, label) =>
    element("button", { "aria-label": label, onclick: () => zoom(change) }, sign);
  return element(
    "div",
    { id: "map", class: "panel" },
    element("div", { class: "zoom" }, zoomButton(-1, "−", "Zoom out"), zoomButton(1, "+", "Zoom in")),
    element("h2", {}, "Map"),
    note(
      `Topics that are alike in ${content.mapSource} lie near each other. `,
      "A circle's area shows its posts, and its colour its theme.",
      placed < topics.length && ` Only the ${placed} largest topics of all time have a place.`,
    ),
    frame,
    element(
      "div",
      { class: "legend" },
      themes.map((theme) => linkTo(theme)),
    ),
  );
}

function mapDrawing(ranked, width, height) {
  const circles = circlesOf(ranked, width, height);
  const opens = (topic) => ({ "data-topic": topic.id, onclick: () => go(addressOf({ topic: topic.id })) });
  return shape(
    "svg",
    { width, height, role: "img", "aria-label": "The topics as circles. The view Topics lists them." },
    circles.map(({ item, size, share, x, y, radius }) =>
      shape(
        "circle",
        { cx: x, cy: y, r: radius, fill: item.colour, stroke: item.colour, ...opens(item) },
        shape("title", {}, `${item.name}: ${counted(size, "post")}, ${percent(share)}\nTheme: ${item.theme.name}`),
      ),
    ),
    labelsOf(circles, width, height).map(({ item, lines, x, y, halfHeight }) =>
      shape(
        "text",
        opens(item),
        lines.map((line, place) => shape("tspan", { x, y: y - halfHeight + (place + 0.8) * LINE_HEIGHT }, line)),
      ),
    ),
  );
}
