// What a pointer does on a chart: it reads a bar, drags out a period, and with a double click goes back to all time.

import { choosePeriod } from "./address.js";
import { lengthOf, periodText } from "./days.js";
import { element, refill } from "./dom.js";
import { counted, number } from "./numbers.js";
import { dot } from "./parts.js";

const LEAST_DRAG = 6; // pixels; less is a click
const LAYERS_READ = 4;

export function followPointer(plot, bars, layers) {
  const band = element("div", { class: "band", hidden: "" });
  const tip = element("div", { class: "tip", hidden: "" });
  let pressed = null;

  function barAt({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    return bars.find(({ right }) => clientX < left + right * width) ?? bars.at(-1);
  }

  // The bars that are dragged over, as one. Null unless the pointer is dragging.
  function dragged(event) {
    if (!pressed || Math.abs(event.clientX - pressed.clientX) < LEAST_DRAG) return null;
    const [from, to] = [barAt(pressed), barAt(event)].sort((one, other) => one.first - other.first);
    return { first: from.first, left: from.left, last: to.last, right: to.right };
  }

  function point(event) {
    const span = dragged(event) ?? barAt(event);
    band.style.cssText = `left:${100 * span.left}%;right:${100 * (1 - span.right)}%`;
    tip.style.cssText = span.left < 0.5 ? `left:min(${100 * span.right}%, 50%)` : `right:${100 * (1 - span.left)}%`;
    refill(tip, span.counts ? reading(span, layers) : periodText(span));
    band.hidden = tip.hidden = false;
  }

  function leave() {
    pressed = null;
    band.hidden = tip.hidden = true;
  }

  plot.append(band, tip);
  plot.onpointerdown = (event) => {
    if (event.button) return;
    pressed = event;
    plot.setPointerCapture(event.pointerId);
    point(event);
  };
  plot.onpointermove = point;
  plot.onpointerup = (event) => {
    if (dragged(event)) choosePeriod(dragged(event));
    pressed = null;
  };
  plot.onpointercancel = leave;
  plot.onpointerleave = ({ pointerType }) => pointerType === "touch" || leave(); // a tapped bar stays read
  plot.ondblclick = () => choosePeriod(null);
}

function reading(bar, layers) {
  const heading = element("b", {}, `${periodText(bar)}: ${counted(bar.posts, "post")}`);
  if (layers.length > 1) {
    const parts = layers.map((layer, place) => ({ layer, posts: bar.counts[place] })).filter(({ posts }) => posts);
    const leading = parts.sort((one, other) => other.posts - one.posts).slice(0, LAYERS_READ);
    return [
      heading,
      leading.map(({ layer, posts }) =>
        element("div", {}, dot(layer), element("bdi", {}, layer.name), `: ${number(posts)}`),
      ),
    ];
  }
  const peak = layers[0].series.peak?.(bar);
  return [heading, peak?.posts && lengthOf(peak) < lengthOf(bar) && element("div", {}, peakText(peak))];
}

export function peakText(peak) {
  return `Peak: ${periodText(peak)}, ${counted(peak.posts, "post")}`;
}
