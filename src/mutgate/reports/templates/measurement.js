"use strict";
// The address holds the whole state: #file=PATH or #mutant=ID, and &show=FILTER.
const files = JSON.parse(document.getElementById("data").textContent);
const overview = document.getElementById("overview");
const fileView = document.getElementById("file");
const rows = [...overview.querySelectorAll("tbody tr")];
const radios = [...document.querySelectorAll("#filters input")];
const ROWS_PER_CHUNK = 100;
const DEFAULT_FILTER = "undetected";
let state = {};

function passes(mutant, show) {
  if (show === DEFAULT_FILTER) return !["killed", "timeout", "accepted"].includes(mutant.verdict);
  return show === "all" || (show === "new" ? mutant.isNew : mutant.verdict === show);
}

function address(place, show = state.show) {
  return "#" + new URLSearchParams(show === DEFAULT_FILTER ? place : { ...place, show });
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function card(mutant) {
  const link = element("a", "", mutant.id);
  link.href = address({ mutant: mutant.id });
  const badge = mutant.isNew ? [element("b", "new", "new"), " "] : [];
  const head = [...badge, element("span", "tag", mutant.verdict), " ", link, " ", element("small", "", mutant.note)];
  const diff = mutant.diff.map((line) => element("span", { "-": "del", "+": "ins" }[line[0]] ?? "same", line));
  const node = element("div", `card ${mutant.verdict}`, element("p", "", ...head), element("pre", "", ...diff));
  node.append(element("code", "retry", mutant.retry));
  node.id = `mutant-${mutant.id}`;
  node.tabIndex = -1;
  return node;
}

function drawFile(file, mutants) {
  const byLine = file.lines.map(() => []);
  for (const mutant of mutants) byLine[mutant.line - 1].push(mutant);
  const nodes = file.lines.flatMap((html, index) => {
    const code = element("span", "");
    code.innerHTML = html; // escaped by Pygments; all other text is added as text
    const line = element("div", byLine[index].length ? "line marked" : "line", code);
    line.dataset.line = index + 1;
    return [line, ...byLine[index].map(card)];
  });
  // The browser lays out only the chunks that are on screen.
  const chunks = [];
  for (let start = 0; start < nodes.length; start += ROWS_PER_CHUNK) {
    const chunk = element("div", "chunk", ...nodes.slice(start, start + ROWS_PER_CHUNK));
    const cards = chunk.querySelectorAll(".card").length;
    chunk.style.containIntrinsicHeight = `auto ${20 * chunk.childElementCount + 60 * cards}px`;
    chunks.push(chunk);
  }
  fileView.querySelector(".source").replaceChildren(...chunks);
  fileView.querySelector("h2 code").textContent = file.path;
  fileView.querySelector("h2 a").href = address({});
}

function draw() {
  const { file, show } = state;
  const mutants = file ? file.mutants : files.flatMap((each) => each.mutants);
  for (const radio of radios) {
    radio.checked = radio.value === show;
    radio.nextElementSibling.textContent = mutants.filter((mutant) => passes(mutant, radio.value)).length;
  }
  overview.hidden = Boolean(file);
  fileView.hidden = !file;
  if (file) return drawFile(file, mutants.filter((mutant) => passes(mutant, show)));
  files.forEach((each, index) => {
    rows[index].hidden = show !== DEFAULT_FILTER && !each.mutants.some((mutant) => passes(mutant, show));
    rows[index].querySelector("a").href = address({ file: each.path });
  });
}

function route() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const isAsked = (mutant) => mutant.id === asked.get("mutant");
  const file = files.find((each) => each.path === asked.get("file") || each.mutants.some(isAsked));
  const mutant = file?.mutants.find(isAsked);
  let show = radios.find((radio) => radio.value === asked.get("show"))?.value ?? DEFAULT_FILTER;
  if (mutant && !passes(mutant, show)) show = "all";
  const before = state;
  state = { file, show };
  if (file !== before.file || show !== before.show) draw();

  const isLost = !file && (asked.has("file") || asked.has("mutant"));
  const isEmpty = radios.find((radio) => radio.checked).nextElementSibling.textContent === "0";
  document.getElementById("status").textContent =
    isLost ? "The link names nothing in this report." : isEmpty ? "No mutant matches this filter." : "";
  if (mutant) focusOn(document.getElementById(`mutant-${mutant.id}`));
  else if (file && file !== before.file) focusOn(fileView.querySelector("h2"));
  else if (!file && before.file) focusOn(rows[files.indexOf(before.file)].querySelector("a"));
}

function focusOn(node) {
  node?.focus({ preventScroll: true });
  node?.scrollIntoView({ block: "center" });
}

function step(by) {
  const stops = [...(state.file ? fileView.querySelectorAll(".card") : overview.querySelectorAll("tr:not([hidden]) a"))];
  const next = stops[stops.findIndex((stop) => stop.contains(document.activeElement)) + by];
  focusOn(next);
  if (next && state.file) history.replaceState(null, "", next.querySelector("a").hash);
}

document.getElementById("filters").addEventListener("change", (event) => {
  location.hash = address(state.file ? { file: state.file.path } : {}, event.target.value);
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  if (event.key === "u") location.hash = address({});
});
addEventListener("hashchange", route);
route();
