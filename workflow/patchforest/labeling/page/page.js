import { $, count, describe, drawCurve, fillSelect, make, named } from "./dom.js";

const KEYS = "1234567890";
const PAGE = 120;

let state = { version: -1, classes: [], queue: [] };
let view = "label";
let current = null; // the large picture; it stays until it is answered, whatever else arrives
let listing = { start: 0, total: 0, items: [] };
let selected = new Set();
let cursor = 0;
let classNames = "";
let actions = Promise.resolve();

// Talking to the server

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Your labels are saved; start it again to go on.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function say(text) {
  $("message").textContent = text;
  $("message").hidden = !text;
}

// One at a time and in order, so that quick keys each reach the picture that is up when they run.
function inTurn(action) {
  actions = actions.then(action).then(render, (error) => say(error.message));
}

async function post(action, body = {}) {
  const answer = await ask(`do/${action}`, { method: "POST", body: JSON.stringify(body) });
  say("");
  if (answer.version >= state.version) state = answer;
  return answer;
}

async function follow() {
  for (let failed = false; ; ) {
    try {
      const answer = await ask(`state?after=${failed ? -1 : state.version}`);
      const firstGuesses = answer.guessing && !state.guessing;
      if (answer.version >= state.version) state = answer;
      if (failed) say("");
      failed = false;
      if (firstGuesses && view === "look") inTurn(() => list());
      render();
    } catch (error) {
      failed = true;
      say(error.message);
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

const filtered = () => new URLSearchParams(new FormData($("filters"))).toString();

async function list(start = listing.start) {
  const query = filtered();
  listing = { start, query, ...(await ask(`pictures?${query}&start=${start}`)) };
  selected = new Set();
  cursor = 0;
  $("grid").replaceChildren(...listing.items.map(tile));
}

// What users do

function targets() {
  if (view !== "look" || current) return current ? [current] : [];
  const chosen = listing.items.filter((item) => selected.has(item.id));
  return chosen.length ? chosen : listing.items.slice(cursor, cursor + 1);
}

async function give(labelOf) {
  const items = targets().filter((item) => labelOf(item) !== undefined);
  if (!items.length) return;
  const labels = items.map((item) => [item.id, labelOf(item)]);
  const answer = await post("label", { labels, random: view === "label" && current.random });
  answer.changed.forEach((changed) => Object.assign(items.find(({ id }) => id === changed.id), changed));
  selected = new Set();
  if (view === "label") current = null;
}

const label = (name) => inTurn(() => give(() => name));

function accept() {
  const seen = current; // a guess that was never on the screen is not accepted
  inTurn(() => seen === current && give((item) => (item.label ? undefined : item.guess)));
}

function skip() {
  inTurn(async () => {
    if (view !== "label" || !current) return;
    await post("skip", { id: current.id });
    current = null;
  });
}

function undo() {
  inTurn(async () => {
    const { changed } = await post("undo");
    if (view === "label" && changed.length === 1) current = changed[0];
    changed.forEach((item) => Object.assign(listing.items.find(({ id }) => id === item.id) ?? {}, item));
  });
}

function go(name) {
  inTurn(async () => {
    [view, current] = [name, null];
    if (view === "look") await list();
    render();
    (view === "look" ? $("grid").firstChild : document.activeElement)?.[view === "look" ? "focus" : "blur"]();
  });
}

function zoom(event) {
  if (view === "look" && !current) current = listing.items[cursor] ?? null;
  else if ($("frame").classList.toggle("zoomed")) {
    const frame = $("frame");
    const clicked = event?.target === $("large");
    const [x, y] = clicked ? [event.offsetX, event.offsetY] : [frame.clientWidth / 2, frame.clientHeight / 2];
    frame.scrollTo(3 * x - frame.clientWidth / 2, 3 * y - frame.clientHeight / 2);
    frame.focus();
  }
  render();
}

function back() {
  if ($("frame").classList.contains("zoomed")) return zoom();
  if (view !== "look") return;
  if (!current) selected = new Set();
  current = null;
  render();
  $("grid").children[cursor]?.focus();
}

function nextHeatMap() {
  const heat = $("heat");
  if (heat.disabled || !current) return;
  const own = current.label ?? current.guess ?? heat.options[1].value;
  heat.value = heat.value ? "" : own;
  render();
}

function select(index, extending) {
  const [from, to] = extending ? [cursor, index].sort((a, b) => a - b) : [index, index];
  const adding = extending || !selected.has(listing.items[index].id);
  listing.items.slice(from, to + 1).forEach(({ id }) => selected[adding ? "add" : "delete"](id));
  cursor = index;
  render();
}

function move(key, extending) {
  const columns = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const index = Math.max(0, Math.min(cursor + step, listing.items.length - 1));
  if (extending && !current) select(index, true);
  cursor = index;
  if (current) current = listing.items[cursor];
  render();
  if (!current) $("grid").children[cursor]?.focus();
}

// Drawing

const address = (item, size) => `picture/${item.id}/${size}`;

function tile(item, index) {
  const image = make("img", { src: address(item, "small"), alt: "", loading: "lazy" });
  const onclick = (event) => select(index, event.shiftKey);
  return make("figure", { role: "option", onclick, ondblclick: zoom }, image, make("figcaption"));
}

function render() {
  document.title = `${state.name} · patchforest`;
  $("title").textContent = state.name;
  for (const name of ["label", "look", "finish"]) $(`to-${name}`).ariaCurrent = name === view;
  if (view === "label") {
    const queued = state.queue.find((item) => item.id === current?.id && item.random === current.random);
    current = queued ?? current ?? state.queue[0] ?? null;
  }
  $("one").hidden = !current;
  $("done").hidden = view !== "label" || !!current;
  $("look").hidden = view !== "look" || !!current;
  $("finish").hidden = view !== "finish";
  document.querySelector("aside").hidden = view === "finish";
  $("work").classList.toggle("looking", !$("look").hidden);
  renderStatus();
  renderClasses();
  if (current) renderOne();
  else if (view === "look") renderGrid();
  else if (view === "finish") renderFinish();
}

function estimated() {
  const { share, low, high } = state.estimate;
  return [`${share.toFixed(0)}%`, `95% interval ${low.toFixed(0)} to ${high.toFixed(0)}`];
}

function renderStatus() {
  const { job } = state;
  const guessed = state.estimate ? ` About ${estimated()[0]} of the rest are guessed right (${estimated()[1]}).` : "";
  $("status").textContent = `${count(state.labelled)} of ${count(state.pictures)} labelled.${guessed}`;
  $("status").title = `Labels are saved in ${state.file}`;
  $("status").dataset.fresh = state.fresh;
  $("job").hidden = job.state !== "running";
  $("job").firstChild.value = job.percent;
  $("job").lastChild.textContent = job.stage;
  if (job.state === "failed" && view !== "finish") say(`${job.title} failed. ${job.lines.join(" ")}`);
}

function renderClasses() {
  const names = state.classes.map(({ name }) => name);
  if (classNames !== (classNames = JSON.stringify(names))) {
    const button = (name, i) =>
      make("button", { onclick: () => label(name) }, KEYS[i] && make("kbd", {}, KEYS[i]),
        make("bdi", {}, name), make("span", { className: "soft" }));
    $("classes").replaceChildren(...names.map(button));
    $("known").replaceChildren(...names.map((name) => new Option(name)));
    fillSelect($("heat"), names, "off");
    fillSelect($("filters").elements.class, names, "any");
    fillSelect($("editing").firstElementChild.elements.old, names);
  }
  state.classes.forEach(({ name, count: n }, i) => {
    $("classes").children[i].lastChild.textContent = count(n);
    $("classes").children[i].classList.toggle("guessed", name === current?.guess);
  });
  $("edit").disabled = !names.length;
}

function renderOne() {
  const [image, heat] = [$("large"), $("heat")];
  if (image.dataset.id !== String(current.id)) $("frame").classList.remove("zoomed");
  heat.disabled = !state.guessing || current.random;
  const size = $("frame").classList.contains("zoomed") ? "full" : "large";
  const query = heat.value && !heat.disabled ? `?heat=${encodeURIComponent(heat.value)}` : "";
  if (image.getAttribute("src") !== address(current, size) + query) {
    image.src = address(current, size) + query;
    image.style.opacity = query || image.dataset.id !== String(current.id) ? 0.4 : 1;
  }
  Object.assign(image, { alt: current.name }).dataset.id = current.id;
  const said = state.classes.length ? describe(current) : ["Type this picture's class, and press Enter"];
  $("caption").replaceChildren(...said, " ", make("bdi", { className: "soft" }, `· ${current.name}`));
  $("accept").disabled = !current.guess || !!current.label;
  $("skip").hidden = $("next").hidden = view !== "label";
  $("back").hidden = view === "label";
  const next = view === "label" ? state.queue.filter(({ id }) => id !== current.id) : [];
  const shown = new Map([...$("next").children].map((node) => [node.getAttribute("src"), node]));
  const sources = next.map((item, i) => address(item, i < 2 ? "large" : "small"));
  $("next").replaceChildren(...sources.map((src) => shown.get(src) ?? make("img", { src, alt: "" })));
}

function renderGrid() {
  listing.items.forEach((item, i) => {
    const node = $("grid").children[i];
    Object.assign(node, { ariaSelected: selected.has(item.id), tabIndex: i === cursor ? 0 : -1, title: item.name });
    const name = make("bdi", { className: "file" }, item.name.split("/").pop());
    node.lastChild.replaceChildren(...describe(item), name);
  });
  const { start, total, items } = listing;
  $("range").textContent = total ? `${count(start + 1)} to ${count(start + items.length)} of ${count(total)}` : "No such picture.";
  $("chosen").textContent = selected.size ? `${selected.size} selected` : "Click or press Space to select; Shift extends.";
  $("earlier").disabled = !start;
  $("later").disabled = start + PAGE >= total;
}

function renderFinish() {
  const { estimate, job } = state;
  const waiting = state.labelled < state.pictures
    ? "No estimate yet. Go on under Label: it needs eight of the pictures that are drawn at random there."
    : "Every picture has a label.";
  $("estimate").replaceChildren(...(estimate
    ? [named(estimated()[0]), ` of the unlabelled pictures are guessed right (${estimated()[1]}, from ${estimate.tested} drawn at random).`]
    : [waiting]));
  $("curve").toggleAttribute("hidden", !state.curve.length);
  drawCurve($("curve"), state.curve);
  $("train").disabled = $("sort").disabled = job.state === "running" || !state.guessing;
  for (const name of ["report.html", "model.h5"]) $(name).hidden = !state.results.includes(name);
  $("lines").textContent = job.state === "running" ? "" : job.lines.join("\n");
}

// Wiring

const clicks = {
  "to-label": () => go("label"),
  "to-look": () => go("look"),
  "to-finish": () => go("finish"),
  accept, skip, undo, back, zoom,
  large: zoom,
  open: zoom,
  "accept-all": accept,
  clear: () => label(null),
  "select-all": () => { selected = new Set(listing.items.map(({ id }) => id)); render(); },
  earlier: () => inTurn(() => list(listing.start - PAGE)),
  later: () => inTurn(async () => { await list(listing.start + PAGE); scrollTo(0, 0); }),
  unskip: () => inTurn(() => post("skip")),
  train: () => inTurn(() => post("train")),
  sort: () => inTurn(() => post("sort")),
  add: () => { const name = typedName(); inTurn(() => post("add", { name })); },
  edit: () => $("editing").showModal(),
  cancel: () => $("editing").close(),
};
Object.entries(clicks).forEach(([id, action]) => $(id).addEventListener("click", action));
// After a click, Enter must still accept, and not press that button again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

function typedName() {
  const name = $("name").value;
  $("name").value = "";
  $("name").blur();
  return name;
}

$("naming").onsubmit = (event) => { event.preventDefault(); label(typedName()); };
$("filters").onsubmit = (event) => event.preventDefault();
// Quick typing queues several turns. Listing the same again would drop a selection made meanwhile.
$("filters").oninput = () => inTurn(() => filtered() !== listing.query && list(0));
$("heat").onchange = () => { $("heat").blur(); render(); };
$("large").onload = () => { $("large").style.opacity = 1; };
$("large").onerror = () => ask($("large").src).catch((error) => say(error.message));
$("editing").onsubmit = (event) => {
  event.preventDefault();
  const body = Object.fromEntries(new FormData(event.target));
  event.target.reset();
  $("editing").close();
  inTurn(async () => {
    await post("rename", body);
    if (view === "look") await list();
    else current = null;
  });
};

const keys = {
  l: clicks["to-label"], a: clicks["to-look"], f: clicks["to-finish"], p: clicks["select-all"],
  s: skip, u: undo, z: zoom, h: nextHeatMap, x: clicks.clear, n: () => $("name").focus(), escape: back,
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if ($("editing").open || event.altKey) return;
  if (target.matches("input, select")) return key === "Escape" ? target.blur() : undefined;
  const inGrid = view === "look" && !$("frame").classList.contains("zoomed");
  // By the key's place too: on some keyboards the digits need Shift.
  const named = state.classes[KEYS.indexOf(event.code.replace(/^(Digit|Numpad)/, ""))]?.name;
  let action = named ? () => label(named) : keys[key.toLowerCase()];
  if (event.ctrlKey || event.metaKey) action = key === "z" ? undo : null;
  else if (key === "Enter" && !target.matches("button, a")) action = accept;
  else if (key === " " && target.matches("#grid *")) action = () => select(cursor, false);
  else if (key.startsWith("Arrow") && inGrid) action = () => move(key, event.shiftKey);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("Arrow")) action(); // a key held down labels one picture
});

follow();
ask("state").then(({ classes }) => classes.length || $("name").focus());
