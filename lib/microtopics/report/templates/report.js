// Posts are strangers' text: it reaches the page only as text nodes, never as markup.
"use strict";
(() => {
  const { facets, topics, neighbours, volumes, charts } = JSON.parse(byId("content").textContent);
  const topicButtons = [...byId("topic-list").children];
  const search = byId("search");
  const narrow = matchMedia("(max-width: 760px)");
  let selected = 0;

  function byId(id) {
    return document.getElementById(id);
  }

  function element(name, properties, ...children) {
    const made = Object.assign(document.createElement(name), properties);
    made.append(...children.flat().filter(Boolean));
    return made;
  }

  // Charts

  function draw(target, figure) {
    const { data, layout } = structuredClone(figure);
    if (narrow.matches && layout.meta) layout.yaxis2.ticktext = layout.meta.narrow_labels;
    if (narrow.matches) layout.dragmode = false; // a finger on a chart scrolls the page
    layout.width = target.clientWidth;
    return Plotly.react(target, data, layout, { displayModeBar: false, showTips: false });
  }

  function drawMap(target) {
    const figure = structuredClone(charts.map);
    const { height, xaxis, yaxis } = figure.layout;
    const [, words, circles] = figure.data;
    const scale = Math.min(1, Math.sqrt((target.clientWidth * height) / circles.x.length / 9000));
    for (const { marker } of [words, circles]) marker.size = marker.size.map((size) => 15 + (size - 15) * scale);
    const units = ({ range }) => range[1] - range[0];
    placeLabels(words, circles.marker.size, target.clientWidth / units(xaxis), height / units(yaxis));
    return draw(target, figure);
  }

  // Larger topics first, each label takes a side where it covers no circle and no label, or is left out.
  // A box is its centre, then half its width and height.
  function placeLabels(words, sizes, width, height) {
    const sides = { "bottom center": [0, 1], "middle right": [1, 0], "middle left": [-1, 0], "top center": [0, -1] };
    const boxes = sizes.map((size, row) => [words.x[row] * width, -words.y[row] * height, size / 2, size / 2]);
    const overlap = (one, other) => [0, 1].every((axis) => Math.abs(one[axis] - other[axis]) < one[axis + 2] + other[axis + 2]);
    words.textposition = words.text.map((label, row) => {
      const [x, y, radius] = boxes[row];
      const reach = 3.2 * (label.length + (label.match(/[\u2e80-\uffef]/g)?.length ?? 0));
      // A wide berth first: a label between two circles could be either's.
      for (const berth of [14, 0]) {
        for (const [side, [across, down]] of Object.entries(sides)) {
          const box = [x + across * (radius + reach + 3), y + down * (radius + 8), reach, 6];
          const isInside = Math.abs(box[0] - width / 2) + reach < 0.6 * width;
          const padded = [box[0], box[1], reach + berth, 6 + berth];
          if (isInside && !boxes.some((other, index) => index !== row && overlap(padded, other))) return boxes.push(box) && side;
        }
      }
      words.text[row] = "";
      return "bottom center";
    });
  }

  async function drawChart(target) {
    const name = target.dataset.chart;
    const isFirst = !target.data;
    await (name === "map" ? drawMap(target) : draw(target, charts[name]));
    if (!isFirst) return;
    target.on("plotly_click", ({ points: [point] }) => {
      const row = name === "map" ? point.pointIndex : point.data.meta;
      if (Number.isInteger(row)) visit(row);
    });
  }

  function drawCharts(within) {
    return Promise.all([...within.querySelectorAll("[data-chart]")].filter((chart) => chart.offsetParent).map(drawChart));
  }

  function drawVolume(row) {
    const figure = structuredClone(charts.volume);
    const [trace] = figure.data;
    trace.y = volumes[row];
    (trace.marker ?? trace.line).color = colourOf(row);
    draw(byId("card-volume"), figure);
  }

  // A topic's card

  function colourOf(row) {
    return topicButtons[row].style.getPropertyValue("--topic");
  }

  function badge(row) {
    return element("span", { className: "badge", style: `--topic:${colourOf(row)}` }, String(topics[row].topic));
  }

  function mention(row) {
    return element("button", { className: "mention", onclick: () => visit(row) }, badge(row), topics[row].name);
  }

  function block(heading, note, children) {
    return children.length && element("div", {}, element("h4", {}, heading, note && element("small", {}, note)), children);
  }

  function searchButton(word, properties, ...more) {
    const button = element("button", { ...properties, onclick: () => searchFor(word) }, element("bdi", {}, word), more);
    button.classList.toggle("hit", queryWords().some((query) => matches(folded(word), query)));
    return button;
  }

  function facetColumn(topic, facet) {
    const terms = topic.facets[facet].slice(0, Object.keys(topic.facets).length === 1 ? 20 : 10);
    const heaviest = Math.max(...terms.map(([, weight]) => weight));
    const words = terms.map(([word, weight]) =>
      searchButton(word, {
        className: "word",
        style: `--size:${weight / heaviest}`,
        title: `${word}: ${+(100 * weight).toPrecision(2)}% of this facet`,
      }),
    );
    const column = block(facets[facet], "", words);
    column.dataset.facet = facet;
    if (facet === "auxiliary") column.append(element("small", {}, `Pages supply ${topic.borrowed} of the posts' words`));
    return column;
  }

  function anchor({ url, title }) {
    const address = url.replace(/^https?:\/\/(www\.)?/i, "");
    return element("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, title ?? address);
  }

  function linkLine(link) {
    // The host is always in sight, whatever the page calls itself.
    const host = link.title && URL.canParse(link.url) && new URL(link.url).host;
    const posts = link.posts && `${link.posts.toLocaleString("en")} ${link.posts === 1 ? "post" : "posts"}`;
    return element("div", { className: "link" }, anchor(link), element("small", {}, [host, posts].filter(Boolean).join(" · ")));
  }

  function quote({ text, by, link }) {
    const page = link && linkLine(link);
    return element("blockquote", {}, element("p", { dir: "auto" }, text), page, by && element("small", {}, by));
  }

  function select(row) {
    const topic = topics[row];
    topicButtons[selected].removeAttribute("aria-current");
    topicButtons[(selected = row)].setAttribute("aria-current", "true");
    byId("card").style.setProperty("--topic", colourOf(row));
    const columns = Object.keys(topic.facets).map((facet) => facetColumn(topic, facet));
    byId("card-head").replaceChildren(
      element("h3", { className: "heading" }, badge(row), element("span", {}, topic.name)),
      element("p", { className: "note" }, topic.facts, columns.length && " · Words by relevance; bars show frequency"),
      element("div", { className: columns.length === 1 ? "facets single" : "facets" }, columns),
    );
    const chips = topic.hashtags.slice(0, 8).map(([hashtag, share]) =>
      searchButton(hashtag, { className: "chip" }, element("small", {}, share)),
    );
    const sample = topic.sample && `in a sample of ${topic.sample.toLocaleString("en")} posts`;
    const sides = [
      [block("Typical posts", "", topic.posts.map(quote))],
      [
        block("Hashtags", sample, chips.length ? [element("div", { className: "chips" }, chips)] : []),
        block("Links", "", topic.links.map(linkLine)),
        block("Most alike", "", (neighbours[row] ?? []).map(mention)),
      ],
    ];
    byId("card-examples").replaceChildren(...sides.filter((side) => side.some(Boolean)).map((side) => element("div", {}, side)));
    if (volumes) drawVolume(row);
  }

  function visit(row) {
    if (topicButtons[row].hidden) searchFor("");
    select(row);
    const list = byId("topic-list");
    list.scrollTop = topicButtons[row].offsetTop - list.offsetTop - list.clientHeight / 2;
    byId(narrow.matches ? "card" : "topics").scrollIntoView();
  }

  // Search

  function folded(text) {
    return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  }

  function queryWords() {
    return folded(search.value).split(/[\s,]+/).filter(Boolean);
  }

  // A word is shown in its commonest spelling, so "floods" must find "flood". "ai" must not find "rain".
  function matches(word, query) {
    const isInside = /^[\0-\x7f]{1,3}$/.test(query) ? word.split(/[\s#@$]/).some((part) => part.startsWith(query)) : word.includes(query);
    return isInside || word.startsWith(query) || (word.length > 2 && query.startsWith(word) && /^(e?s|e?d|ing)$/.test(query.slice(word.length)));
  }

  function vocabulary(topic) {
    const ranked = [topic.name.split(", ").map((word) => [word]), ...Object.values(topic.facets), topic.hashtags];
    const entries = ranked.flatMap((terms) => terms.map(([word], rank) => ({ word, rank, key: folded(word) })));
    return entries.sort((one, other) => one.rank - other.rank);
  }

  // The topic's words that answer the query, or null unless every part of the query has one.
  function answers(topic, queries) {
    topic.vocabulary ??= vocabulary(topic);
    const found = queries.map((query) =>
      query === String(topic.topic) ? { rank: -1 } : topic.vocabulary.find(({ key }) => matches(key, query)),
    );
    return found.every(Boolean) ? found : null;
  }

  function filter() {
    const queries = queryWords();
    const results = topics.map((topic, row) => ({ row, found: queries.length ? answers(topic, queries) : [] }));
    const distance = ({ found }) => found.reduce((sum, { rank }) => sum + rank, 0);
    const hits = results.filter(({ found }) => found).sort((one, other) => distance(one) - distance(other));
    for (const { row, found } of results) {
      topicButtons[row].hidden = !found;
      topicButtons[row].dataset.found = [...new Set(found?.map(({ word }) => word))].filter(Boolean).join(", ");
    }
    byId("topic-list").append(...hits.map(({ row }) => topicButtons[row]));
    byId("topic-list").scrollTop = 0;
    const tally = hits.length ? `${hits.length} of ${topics.length} topics, best match first` : "No topic has this among its leading words";
    byId("found").textContent = queries.length ? tally : "By size";
    byId("card").hidden = !hits.length;
    if (hits.length) select(queries.length ? hits[0].row : selected);
  }

  function searchFor(word) {
    search.value = word;
    filter();
    byId("topics").scrollIntoView();
  }

  // Wiring

  function selectHashtag(index) {
    for (const button of document.querySelectorAll("[data-hashtag]")) {
      const isChosen = button.dataset.hashtag === index;
      button.ariaCurrent = isChosen ? "true" : null;
      byId(`hashtag-${button.dataset.hashtag}`).hidden = !isChosen;
    }
    drawCharts(byId("hashtags"));
  }

  search.addEventListener("input", () => searchFor(search.value));
  document.addEventListener("click", (event) => {
    const target = event.target.closest("nav a, [data-row], [data-hashtag]");
    if (!target) return;
    if (target.dataset.hashtag) selectHashtag(target.dataset.hashtag);
    else if (target.parentElement.id === "topic-list" && !narrow.matches) select(Number(target.dataset.row));
    else if (target.dataset.row) visit(Number(target.dataset.row));
    else {
      event.preventDefault(); // in a notebook's frame, the link would load the notebook
      byId(target.getAttribute("href").slice(1)).scrollIntoView();
    }
  });
  let redrawing, drawnWidth = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth === drawnWidth) return;
    drawnWidth = innerWidth;
    clearTimeout(redrawing);
    redrawing = setTimeout(() => drawCharts(document).then(() => select(selected)), 150);
  });

  select(0);
  if (byId("hashtags")) selectHashtag("0");
  drawCharts(document).then(() => (document.body.dataset.ready = "true"));
})();
