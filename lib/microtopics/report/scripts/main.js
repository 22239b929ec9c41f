// Shows the view that the address names, whenever that changes.

import { addressOf, currentPlace, fieldsOf, go } from "./address.js";
import { showComparison } from "./compare.js";
import { calendar } from "./content.js";
import { byId } from "./dom.js";
import { showHashtags } from "./hashtags.js";
import { showOverview } from "./overview.js";
import { unfold } from "./parts.js";
import { showPeriod } from "./period_bar.js";
import { showTopics } from "./topics.js";

const DRAWN_VIEWS = { overview: showOverview, topics: showTopics, hashtags: showHashtags, compare: showComparison };
const VIEWS_IN_TIME = ["overview", "topics", "hashtags"];
const reportTitle = document.title;
let shownSubject = null;
let shownWidth = innerWidth;
let overviewScroll = 0;

function draw(place) {
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== place.view;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = fieldsOf(link.getAttribute("href")).view === place.view ? "page" : null;
  }
  byId("period").hidden = !calendar || !VIEWS_IN_TIME.includes(place.view);
  if (calendar) showPeriod(place);
  DRAWN_VIEWS[place.view]?.(place);
  document.title = [(place.topic ?? place.theme ?? place.hashtag)?.name, reportTitle].filter(Boolean).join(" · ");
}

// A new subject starts at the top, and the overview where it was left. A new period keeps the chart where it is.
function show() {
  const place = currentPlace();
  const subject = [place.view, place.topic?.id, place.theme?.id, place.hashtag?.id].join();
  const chartTop = () => byId(place.view).querySelector(".chart")?.getBoundingClientRect().top ?? -scrollY;
  const [focusedId, oldTop] = [document.activeElement.id, chartTop()];
  if (!byId("overview").hidden) overviewScroll = scrollY;
  draw(place);
  if (subject !== shownSubject) scrollTo(0, place.view === "overview" ? overviewScroll : 0);
  else if (scrollY) scrollBy(0, chartTop() - oldTop);
  if (shownSubject) keepFocus(focusedId, byId(place.view));
  shownSubject = subject;
  document.body.dataset.shown = location.hash;
}

// If what had the focus is gone, its successor gets it, or else the heading.
function keepFocus(focusedId, section) {
  const isVisible = (node) => node?.offsetParent;
  if (isVisible(document.activeElement)) return;
  const heirs = [focusedId && byId(focusedId), section.querySelector(".title"), section.querySelector("[tabindex]")];
  heirs.find(isVisible)?.focus({ preventScroll: true });
}

function followClick(event) {
  if (event.target.matches(".unfold")) unfold(event.target);
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const address = link.getAttribute("href");
  go(link.matches("nav a") ? addressOf(fieldsOf(address)) : address); // the period goes along to another view
}

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
addEventListener("click", followClick);
addEventListener("resize", () => {
  if (innerWidth !== shownWidth) show();
  shownWidth = innerWidth;
});
show();
