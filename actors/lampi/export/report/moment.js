// One explained frame: its picture with boxes, the reasons and the network.
const TALLEST_PICTURE = 480;

function drawMoment(moment, pickObject) {
  const sight = data.sights[moment.frame];
  const about = moment.object === null ? "" : `Object ${moment.object}`;
  const name = [about, moment.said].filter(Boolean).join(": ");
  const where = [
    name && `frame ${moment.frame}`,
    data.times && clock(sight.time),
    sight.source !== data.title && sight.source,
  ];
  byId("heading").replaceChildren(
    name || `Frame ${moment.frame}`,
    " ",
    element("small", "", where.filter(Boolean).join(" · ")),
  );
  const key = element(
    "p",
    "key",
    ...sight.regions.map(([region, colour]) => element("span", "", swatch(colour), region)),
  );
  byId("sight").replaceChildren(...(sight.size ? [figure(sight, moment.object, pickObject), key] : []));
  const lines = [...moment.reasons.flat(), ...moment.rules].map(([className, words]) =>
    element("p", className, words),
  );
  const passed = lines.filter((line) => line.className === "passed");
  byId("reasons").replaceChildren(...lines);
  if (passed.length > 2)
    byId("reasons").append(element("details", "", element("summary", "", "The other rules"), ...passed));
  drawNetwork(moment.beliefs);
  byId("beliefs").replaceChildren(...moment.beliefs.map(beliefRow));
}

function figure(sight, chosen, pickObject) {
  const made = element("figure", ""),
    [width, height] = sight.size;
  made.style.aspectRatio = `${width} / ${height}`;
  made.style.maxWidth = `${(TALLEST_PICTURE * width) / height}px`;
  if (sight.picture) made.append(Object.assign(new Image(), { src: sight.picture, alt: "The frame" }));
  for (const [, colour, [x, y, ...size], isTarget] of sight.regions) {
    made.append(
      isTarget ? box("target", colour, [x + size[0] / 2, y + size[1] / 2]) : box("", colour, [x, y, ...size]),
    );
  }
  // The smaller objects come last, so that they can be clicked where they lie inside larger ones.
  for (const [id, colour, place, seen, what] of [...sight.objects].sort((a, b) => b[2][3] - a[2][3])) {
    const drawn = box("object", colour, place, id === chosen && what ? `${id} ${what}` : String(id));
    drawn.classList.toggle("unseen", !seen);
    drawn.classList.toggle("chosen", id === chosen);
    drawn.classList.toggle("high", place[1] < 0.06);
    drawn.classList.toggle("right", place[0] > 0.7);
    drawn.title = [`Object ${id}`, what, !seen && "not seen in this frame"].filter(Boolean).join(", ");
    drawn.onclick = () => pickObject(id);
    made.append(drawn);
  }
  return made;
}

function box(className, colour, place, label) {
  const made = element("div", `box ${className}`, ...(label ? [element("span", "", label)] : []));
  place.forEach((share, at) => (made.style[["left", "top", "width", "height"][at]] = `${share * 100}%`));
  made.style.setProperty("--colour", colour);
  return made;
}

// The drawing has a box for each node, in the order of the beliefs. Each gets a bar and a caption.
function drawNetwork(beliefs) {
  const svg = byId("network").querySelector("svg");
  svg?.querySelector(".beliefs")?.remove();
  const layer = shape("g", { class: "beliefs" });
  svg?.querySelectorAll("g > rect").forEach((rect, at) => {
    const [state, belief, percent, measured] = beliefs[at];
    const [x, y, width, height] = ["x", "y", "width", "height"].map((name) =>
      Number(rect.getAttribute(name)),
    );
    layer.append(
      shape("rect", {
        class: "share",
        x: x + 7,
        y: y + height - 5,
        width: (width - 14) * belief,
        height: 2.5,
      }),
    );
    const lines = measured === "missing" ? ["not measured"] : [state, belief < 1 || !measured ? percent : ""];
    const letters = Math.floor((width + 14) / 6);
    lines.forEach((words, line) => {
      const caption = shape("text", { class: "caption", x: x + width / 2, y: y + height + 13 + 12 * line });
      caption.textContent = words.length > letters ? `${words.slice(0, letters - 1)}…` : words;
      layer.append(caption);
    });
  });
  svg?.append(layer);
}

// A wide drawing shrinks a little, and is then scrolled to the node that the report is about.
function fitNetwork() {
  const holder = byId("network"),
    svg = holder.querySelector("svg");
  if (!svg) return;
  svg.style.minWidth = `${0.8 * svg.viewBox.baseVal.width}px`;
  const node = svg.querySelectorAll("g > rect")[data.watched].getBoundingClientRect();
  holder.scrollLeft = node.left - holder.getBoundingClientRect().left - (holder.clientWidth - node.width) / 2;
}

function beliefRow([state, , percent, measured], at) {
  const [name, description] = data.nodes[at];
  const node = element("td", "", name, element("small", "", description ?? ""));
  return element("tr", "", node, element("td", "", `${state} (${percent})`), element("td", "", measured));
}
