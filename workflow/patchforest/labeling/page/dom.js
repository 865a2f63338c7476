// Building the page's parts. Names only ever become text nodes.

export const $ = (id) => document.getElementById(id);
export const count = (n) => n.toLocaleString("en");

export function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

// A name in a right-to-left script must not reorder the words around it.
export const named = (name) => make("b", {}, make("bdi", {}, name));

export function fillSelect(select, names, none) {
  const { value } = select;
  const options = names.map((name) => new Option(name, name));
  select.replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
  if (names.includes(value)) select.value = value;
}

export function describe(item) {
  const sure = `${Math.round(100 * item.confidence)}%`;
  if (item.label) {
    const differs = item.guess && item.guess !== item.label;
    return ["Labelled ", named(item.label), ...(differs ? [", looks like ", named(item.guess)] : [])];
  }
  if (item.random) return ["Drawn at random, so no guess is shown"];
  if (!item.guess) return ["No label"];
  const flag = item.unfamiliar ? [" ", make("span", { className: "flag" }, "unfamiliar")] : [];
  return ["Guess: ", named(item.guess), ` ${sure}`, ...flag];
}

export function drawCurve(svg, points) {
  const last = Math.max(20, ...points.map((point) => point.labels));
  const x = (labels) => 45 + (455 * labels) / last;
  const y = (percent) => 180 - 1.7 * percent;
  const along = (key, some = points) => some.map((p) => `${x(p.labels)},${y(p[key])}`).join(" ");
  const add = (tag, attributes, text = "") => {
    const node = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
    node.textContent = text;
  };
  svg.replaceChildren();
  for (const percent of [0, 25, 50, 75, 100]) {
    add("line", { x1: x(0), x2: x(last), y1: y(percent), y2: y(percent) });
    add("text", { x: 40, y: y(percent) + 4, "text-anchor": "end" }, `${percent}%`);
    const labels = Math.round((last * percent) / 100);
    add("text", { x: x(labels), y: 197, "text-anchor": "middle" }, labels);
  }
  add("text", { x: x(last / 2), y: 215, "text-anchor": "middle" }, "labels");
  add("polygon", { points: `${along("high")} ${along("low", [...points].reverse())}` });
  add("polyline", { points: along("share") });
  points.slice(-1).forEach((p) => add("circle", { cx: x(p.labels), cy: y(p.share), r: 4 }));
}
