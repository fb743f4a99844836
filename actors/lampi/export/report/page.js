// The list of events, and what a click or a key leads to.
const PAGE = 200;
let shown, shownEvent;

const nearest = (frame, among = moments) => closest(among, (moment) => Math.abs(moment.frame - frame));
const startOf = (event) => moments.find((it) => it.frame === event.announced && it.object === event.object);
const nameOf = (event) => data.kinds[event.kind] + (event.object === null ? "" : `, object ${event.object}`);

function spanOf(event) {
  if (data.times) return `${clock(event.from)} to ${clock(event.to)}`;
  return event.start === event.end ? `frame ${event.start}` : `frames ${event.start} to ${event.end}`;
}

function show(moment, notice = "", event = null) {
  [shown, shownEvent] = [moment, event];
  drawMoment(moment, showObject);
  moveCursor(moment.frame);
  byId("notice").textContent = notice;
  byId("earlier").disabled = moment.frame === moments[0].frame;
  byId("later").disabled = moment.frame === moments.at(-1).frame;
  listEvents();
}

function showFrame(frame) {
  const moment = nearest(frame);
  show(
    moment,
    moment.frame === frame ? "" : `This is the nearest frame to ${frame} that the report explains.`,
  );
}

function showObject(id) {
  const moment = nearest(
    shown.frame,
    moments.filter((it) => it.object === id),
  );
  if (!moment) return show(shown, `The report has no reasons for object ${id}.`);
  show(
    moment,
    moment.frame === shown.frame ? "" : `This is the nearest frame with reasons for object ${id}.`,
  );
}

// Shows the event's start or, given a frame, the part of the event that is nearest to it.
function showEvent(event, frame) {
  const within = moments.filter(
    (it) => it.object === event.object && event.start <= it.frame && it.frame <= event.end,
  );
  const moment = (frame === undefined && startOf(event)) || nearest(frame ?? event.start, within);
  const words = `${nameOf(event)}: ${spanOf(event)}.`;
  if (!moment) {
    const options = `--frame ${event.start}${event.object === null ? "" : ` --object ${event.object}`}`;
    const advice = `Its reasons were left out (${options} has them). Below is the nearest frame that is explained.`;
    return show(nearest(event.start), `${words} ${advice}`, event);
  }
  let part = moment.frame === event.start ? "This is its first frame." : "This is when it was announced.";
  if (moment.frame > event.start && [FIRST, data.frames.at(-1)].includes(moment.frame)) part = "";
  show(moment, moment === startOf(event) ? `${words} ${part}` : words, event);
}

// Lists one page: that which starts at `first`, or else that of the event or the frame being shown.
function listEvents(first) {
  const choice = byId("kind").value,
    list = byId("list");
  const listed = events.filter(
    (it) => choice === "all" || (choice === "explained" ? it.isExplained : it.kind === Number(choice)),
  );
  const near = listed.includes(shownEvent)
    ? shownEvent
    : closest(listed, (it) => Math.abs(it.start - shown.frame));
  first ??= Math.floor(Math.max(listed.indexOf(near), 0) / PAGE) * PAGE;
  const button = (className, onclick, ...children) =>
    Object.assign(element("button", className, ...children), { onclick });
  const rows = listed.slice(first, first + PAGE).map((event) => {
    const span = element("small", "", spanOf(event), event.isExplained ? "" : " · no reasons");
    const row = button("", () => pick(event), swatch(kindColour(event.kind)), nameOf(event), span);
    row.setAttribute("aria-current", event === shownEvent);
    return row;
  });
  const row = rows[listed.indexOf(near) - first],
    hadFocus = list.contains(document.activeElement);
  if (first > 0) rows.unshift(button("more", () => listEvents(first - PAGE), "Earlier events"));
  if (first + PAGE < listed.length) rows.push(button("more", () => listEvents(first + PAGE), "Later events"));
  list.replaceChildren(...rows);
  const y = (row?.offsetTop ?? 0) - list.scrollTop;
  if (y < 0 || y > list.clientHeight - 20) list.scrollTop += y - list.clientHeight / 3;
  if (hadFocus) row?.focus({ preventScroll: true });
  byId("count").textContent = `${listed.length.toLocaleString("en")} event${listed.length === 1 ? "" : "s"}`;
}

function pick(event) {
  showEvent(event);
  if (byId("moment").getBoundingClientRect().top < 0) byId("moment").scrollIntoView();
}

// Goes to the next explained frame, and stays with the object if that frame explains it.
function step(direction) {
  const next = nearest(
    shown.frame,
    moments.filter((it) => (it.frame - shown.frame) * direction > 0),
  );
  if (next) show(moments.find((it) => it.frame === next.frame && it.object === shown.object) ?? next);
}

for (const event of events) event.isExplained = event.announced !== null && Boolean(startOf(event));
byId("facts").textContent = data.facts.join(" · ");
byId("notes").append(...data.notes.map((note) => element("li", "", note)));
byId("kind").append(new Option("all", "all"), ...data.kinds.map((name, kind) => new Option(name, kind)));
if (events.some((event) => !event.isExplained)) byId("kind").append(new Option("with reasons", "explained"));
byId("kind").onchange = () => listEvents();
byId("plot").onclick = (pointer) => {
  const { frame, event } = pointedAt(pointer);
  event ? showEvent(event, frame) : showFrame(frame);
};
byId("plot").onmousemove = (pointer) => {
  const { frame, event } = pointedAt(pointer);
  byId("plot").title = event ? `${nameOf(event)}: ${spanOf(event)}` : `frame ${frame}`;
};
byId("zoom-in").onclick = () => setZoom(zoom * 2);
byId("zoom-out").onclick = () => setZoom(zoom / 2);
byId("earlier").onclick = () => step(-1);
byId("later").onclick = () => step(1);
document.onkeydown = ({ key, target, altKey }) => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (direction && !altKey && target !== byId("kind")) step(direction);
};
window.onresize = () => setZoom(zoom);

drawTimeline();
const opening = events.find((event) => event.isExplained);
data.chosen.length || !opening ? showFrame(data.chosen[0] ?? FIRST) : showEvent(opening);
fitNetwork();
