// The timeline: rows of events above the curves. Its x is the frame number, and its y is in pixels.
const FIRST = data.frames[0];
const LENGTH = data.frames.at(-1) + data.stride - FIRST;
const SCENE_HEIGHT = 22,
  ROW_HEIGHT = 9,
  MOST_ROWS = 14,
  CURVE_HEIGHT = 70,
  MOST_ZOOM = 512;
let zoom = 1;

const across = (frame) => `${((frame - FIRST) / LENGTH) * 100}%`;

// Gives each event its `top` and `height`. An object keeps one row, which is free again when it has gone.
function layOutEvents() {
  const hasScene = events.some((event) => event.object === null);
  const lastFrames = new Map(events.map((event) => [event.object, event.end]));
  const rowOf = new Map(),
    busyUntil = [];
  for (const event of events) {
    if (event.object !== null && !rowOf.has(event.object)) {
      let row = busyUntil.indexOf(Math.min(...busyUntil));
      if (row < 0 || (busyUntil[row] >= event.start && busyUntil.length < MOST_ROWS)) row = busyUntil.length;
      busyUntil[row] = Math.max(busyUntil[row] ?? 0, lastFrames.get(event.object));
      rowOf.set(event.object, row);
    }
    event.top = event.object === null ? 0 : hasScene * SCENE_HEIGHT + rowOf.get(event.object) * ROW_HEIGHT;
    event.height = event.object === null ? SCENE_HEIGHT : ROW_HEIGHT;
  }
  return hasScene * SCENE_HEIGHT + busyUntil.length * ROW_HEIGHT;
}

function drawTimeline() {
  const top = layOutEvents() + 8,
    bottom = top + CURVE_HEIGHT,
    height = bottom + 9;
  const svg = shape("svg", { viewBox: `0 0 ${LENGTH} ${height}`, height, preserveAspectRatio: "none" });
  const draw = (parts, attributes) => svg.append(shape("path", { d: parts.join(""), ...attributes }));
  const explain = (mark, words) => byId("legend").append(element("span", "", mark, words));
  const marks = (frames, y, length) => frames.map((frame) => `M${frame + 0.5 - FIRST} ${y}v${length}`);

  data.kinds.forEach((name, kind) => {
    const own = events.filter((event) => event.kind === kind);
    const bars = own.map(({ start, end, top, height }) => {
      const width = end + data.stride - start;
      return `M${start - FIRST} ${top}h${width}v${height - 2}h${-width}z`;
    });
    // The outline keeps a brief event in sight, where its kind is rare.
    draw(bars, {
      fill: kindColour(kind),
      stroke: kindColour(kind),
      "stroke-width": own.length < 200 ? 0.8 : 0,
    });
    explain(swatch(kindColour(kind)), name);
  });
  draw(
    [top, (top + bottom) / 2, bottom].map((y) => `M0 ${y}H${LENGTH}`),
    { class: "grid" },
  );
  data.curves.lines.forEach(([name, values, state], line, lines) => {
    const kind = data.kinds.includes(state) ? data.kinds.indexOf(state) : data.kinds.length + line;
    const colour = lines.length > 1 ? kindColour(kind) : COLOURS.at(-1);
    const steps = values.map((value, at) => {
      const y = (bottom - (value / data.curves.top) * CURVE_HEIGHT).toFixed(1);
      return `${at ? "V" : "M0 "}${y}H${(data.frames[at + 1] ?? FIRST + LENGTH) - FIRST}`;
    });
    draw([...steps, `V${bottom}H0z`], { class: "area", fill: colour });
    draw(steps, { class: "curve", stroke: colour });
    explain(swatch(colour, "curve"), name);
  });
  draw(marks(Object.keys(data.sights).map(Number), bottom + 3, 5), { class: "explained" });
  explain(swatch("var(--dim)", "mark"), "a frame with reasons");
  draw(marks(data.troubles, top - 7, 6), { class: "trouble" });
  if (data.troubles.length) explain(swatch("var(--against)", "mark"), "a failure or a skipped frame");
  byId("plot").prepend(svg);
  setZoom(1);
}

// The frame at a time, as far as the frames of the curves tell.
function frameAt(time) {
  const { times, frames } = data,
    after = times.findIndex((it) => it >= time);
  if (after < 1) return FIRST;
  const share = (time - times[after - 1]) / (times[after] - times[after - 1]);
  return frames[after - 1] + share * (frames[after] - frames[after - 1]);
}

function drawTicks() {
  const values = data.times ?? data.frames,
    low = values[0],
    high = values.at(-1);
  const least = ((high - low) * 80) / byId("plot").clientWidth;
  const round = (unit) =>
    [1, 2, 5, 10].map((it) => it * unit * 10 ** Math.floor(Math.log10(Math.max(least / unit, 1))));
  const steps = data.times ? [0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, ...round(3600)] : round(1);
  const step = steps.find((it) => it >= least);
  byId("ticks").replaceChildren();
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    const value = count * step;
    const tick = element("span", "", data.times ? clock(value, step < 1 ? 1 : 0) : String(value));
    tick.style.left = across(data.times ? frameAt(value) : value);
    byId("ticks").append(tick);
  }
}

function setZoom(factor) {
  zoom = factor;
  byId("plot").style.width = `${zoom * 100}%`;
  byId("zoom-out").disabled = zoom === 1;
  byId("zoom-in").disabled = zoom >= Math.min(MOST_ZOOM, LENGTH / 20);
  drawTicks();
  revealCursor();
}

function moveCursor(frame) {
  byId("cursor").style.left = across(Math.max(frame + 0.5, FIRST));
  revealCursor();
}

function revealCursor() {
  const scroller = byId("scroller"),
    x = byId("cursor").offsetLeft - scroller.scrollLeft;
  if (x < 0 || x > scroller.clientWidth) scroller.scrollLeft += x - scroller.clientWidth / 2;
}

// The frame under the pointer, and the event there or within three pixels.
function pointedAt(pointer) {
  const plot = byId("plot").getBoundingClientRect(),
    y = pointer.clientY - plot.top;
  const position = FIRST + ((pointer.clientX - plot.left) / plot.width) * LENGTH;
  const gap = (event) => Math.max(event.start - position, position - event.end - data.stride, 0);
  const event = closest(
    events.filter((it) => it.top <= y && y < it.top + it.height),
    gap,
  );
  return {
    frame: Math.floor(position),
    event: event && gap(event) <= (3 * LENGTH) / plot.width ? event : null,
  };
}
