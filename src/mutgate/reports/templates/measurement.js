"use strict";
// The address holds the view: #file=PATH or #mutant=ID, and &show=FILTER. Its history entry holds the reader's place.
const files = JSON.parse(document.getElementById("data").textContent);
const [overview, ranked, fileView, where, status] = ["overview", "ranked", "file", "where", "status"].map((id) =>
  document.getElementById(id),
);
const bar = document.querySelector("nav");
const rows = [...overview.querySelectorAll("tbody tr")];
const radios = [...document.querySelectorAll("#filters input")];
const ROWS_PER_CHUNK = 100;
const MOST_RANKED = 50;
const DEFAULT_FILTER = "undetected";
const NOT_SHOWN_BY_DEFAULT = ["killed", "timeout", "accepted", "skipped", "pending"];
let state = {};
let keptPlace = null; // across a change of filter
let lastFinding = null; // that had the focus, which a filter's button takes from it

function passes(mutant, show) {
  if (show === DEFAULT_FILTER) return !NOT_SHOWN_BY_DEFAULT.includes(mutant.verdict);
  return show === "all" || (show === "new" ? mutant.isNew : mutant.verdict === (show === "untried" ? "pending" : show));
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

function gravestFirst(one, other) {
  return (one.gap === null) - (other.gap === null) || other.isNew - one.isNew || one.rank - other.rank;
}

// One list for each gap in the tests of a function, led by a new survivor, or else by its likeliest bug.
function folded(mutants) {
  const groups = new Map();
  for (const mutant of [...mutants].sort(gravestFirst)) {
    const key = mutant.gap === null ? mutant.id : `${mutant.gap} ${mutant.function}`;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(mutant);
  }
  return [...groups.values()];
}

function mutantParts(mutant, label = mutant.id) {
  const link = element("a", "", label);
  link.href = address({ mutant: mutant.id });
  link.dataset.mutant = mutant.id;
  const badge = mutant.isNew ? [element("b", "new", "new"), " "] : [];
  const head = [...badge, element("span", "tag", mutant.verdict), " ", link, " ", element("small", "", mutant.note)];
  const diff = mutant.diff.map((line) => element("span", { "-": "del", "+": "ins" }[line[0]] ?? "same", line));
  return [element("p", "", ...head), element("pre", "", ...diff)];
}

function rerun(mutant) {
  return element("p", "retry", "Rerun: ", element("code", "", mutant.retry));
}

function card([first, ...others], label) {
  const node = element("div", `card ${first.verdict}`, ...mutantParts(first, label));
  if (first.advice) node.append(element("p", "advice", first.advice));
  node.append(rerun(first));
  if (others.length) {
    const why = first.verdict === "unreached" ? "in the same unreached code" : "that the same check would be likely to kill";
    const listed = others.map((mutant) => element("div", "folded", ...mutantParts(mutant, `${mutant.id}, line ${mutant.line}`), rerun(mutant)));
    node.append(element("details", "", element("summary", "", `${others.length} more ${why}`), ...listed));
  }
  node.tabIndex = -1;
  return node;
}

function drawFile(file, mutants) {
  const byLine = file.lines.map(() => []);
  const marked = new Set(mutants.map((mutant) => mutant.line));
  for (const group of folded(mutants)) byLine[group[0].line - 1].push(group);
  const nodes = file.lines.flatMap((html, index) => {
    const code = element("span", "");
    code.innerHTML = html; // escaped by Pygments; all other text is added as text
    const line = element("div", marked.has(index + 1) ? "line marked" : "line", code);
    line.dataset.line = index + 1;
    return [line, ...byLine[index].map((group) => card(group))];
  });
  // The browser lays out only the chunks that are on screen.
  const chunks = [];
  for (let start = 0; start < nodes.length; start += ROWS_PER_CHUNK) {
    const chunk = element("div", "chunk", ...nodes.slice(start, start + ROWS_PER_CHUNK));
    const cards = chunk.querySelectorAll(".card").length;
    chunk.style.containIntrinsicHeight = `auto ${20 * chunk.childElementCount + 110 * cards}px`;
    chunks.push(chunk);
  }
  fileView.replaceChildren(...chunks);
  where.querySelector("code").textContent = file.path;
  where.querySelector("a").href = address({});
}

function drawOverview(show) {
  files.forEach((each, index) => {
    rows[index].hidden = show !== DEFAULT_FILTER && !each.mutants.some((mutant) => passes(mutant, show));
    rows[index].querySelector("a").href = address({ file: each.path });
  });
  const gaps = files
    .flatMap(({ path, mutants }) =>
      folded(mutants.filter((mutant) => passes(mutant, show))).map((group) => ({ path, group })),
    )
    .sort(({ group: [one] }, { group: [other] }) => gravestFirst(one, other));
  const cards = gaps.slice(0, MOST_RANKED).map(({ path, group }) => card(group, `${path}:${group[0].line}`));
  ranked.hidden = !gaps.length;
  ranked.children[1].replaceChildren(...cards);
  const left = gaps.slice(MOST_RANKED).reduce((count, { group }) => count + group.length, 0);
  ranked.children[2].textContent = left ? `The other ${left} are in the modules above.` : "";
}

function draw() {
  const { file, show } = state;
  const mutants = file ? file.mutants : files.flatMap((each) => each.mutants);
  for (const radio of radios) {
    radio.checked = radio.value === show;
    radio.nextElementSibling.textContent = mutants.filter((mutant) => passes(mutant, radio.value)).length;
  }
  overview.hidden = Boolean(file);
  fileView.hidden = where.hidden = !file;
  if (file) drawFile(file, mutants.filter((mutant) => passes(mutant, show)));
  else drawOverview(show);
}

// The mutants whose ids begin as the address says.
function named(start) {
  if (!start) return [];
  return files.flatMap((file) =>
    file.mutants.filter((mutant) => mutant.id.startsWith(start.toLowerCase())).map((mutant) => ({ file, mutant })),
  );
}

function route() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const found = named(asked.get("mutant"));
  const { file, mutant } = found.length === 1 ? found[0] : { file: files.find((each) => each.path === asked.get("file")) };
  let show = radios.find((radio) => radio.value === asked.get("show"))?.value ?? DEFAULT_FILTER;
  if (mutant && !passes(mutant, show)) show = "all";
  const before = state;
  const isRedrawn = file !== before.file || show !== before.show;
  state = { file, show };
  if (isRedrawn) draw();

  const isLost = !file && (asked.has("file") || asked.has("mutant"));
  const lost = found.length ? `${found.length} mutants' ids begin like the link's.` : "The link names nothing in this report.";
  const isEmpty = radios.find((radio) => radio.checked).nextElementSibling.textContent === "0";
  status.textContent = isLost ? lost : isEmpty ? "No mutant matches this filter." : "";
  document.documentElement.style.scrollPaddingTop = `${bar.offsetHeight + 8}px`;

  const isNewFilter = keptPlace !== null;
  const place = keptPlace ?? history.state;
  keptPlace = null;
  mark(mutant);
  if (place) returnTo(place);
  else if (mutant) reveal(mutant, isRedrawn ? "center" : "nearest");
  else if (file) focusOn(fileView.querySelector(".card") ?? where);
  else if (before.file) focusOn(rows[files.indexOf(before.file)].querySelector("a"));
  if (isNewFilter) showAFinding();
}

function linkTo(id) {
  return (state.file ? fileView : ranked).querySelector(`[data-mutant="${id}"]`);
}

function mark(mutant) {
  document.querySelector(".linked")?.classList.remove("linked");
  if (mutant) linkTo(mutant.id).closest(".folded, .card").classList.add("linked");
}

function isInView(node) {
  const box = node.getBoundingClientRect();
  return box.bottom > bar.getBoundingClientRect().bottom && box.top < innerHeight;
}

// The focused finding if the filter has kept it, else one in view, else the nearest.
function showAFinding() {
  const cards = [...(state.file ? fileView : ranked).querySelectorAll(".card")];
  const distance = (node) => Math.abs(node.getBoundingClientRect().top - bar.offsetHeight);
  const shown = cards.filter(isInView);
  if (!shown.length) focusOn(cards.reduce((best, each) => (distance(each) < distance(best) ? each : best), cards[0]));
  else if (!shown.includes(document.activeElement)) shown[0].focus({ preventScroll: true });
}

function reveal(mutant, block) {
  const link = linkTo(mutant.id);
  const fold = link.closest("details");
  if (fold) fold.open = true;
  focusOn(link.closest(".card"), block, fold ? link : undefined);
}

function focusOn(node, block = "center", shown = node) {
  if (!node) return;
  node.focus({ preventScroll: true });
  layOut(node);
  shown.scrollIntoView({ block: shown.offsetHeight > innerHeight - 2 * bar.offsetHeight ? "start" : block });
}

// Scrolling goes by estimated heights until the chunks around the target have real ones.
function layOut(node) {
  const chunk = node.closest(".chunk");
  for (const each of [chunk?.previousElementSibling, chunk, chunk?.nextElementSibling]) {
    if (each) each.style.contentVisibility = "visible";
  }
}

// In a file: the first line under the bar, and how far down the window it is. On the opening page: the scroll.
function readersPlace() {
  const focus = lastFinding?.isConnected ? lastFinding.querySelector("a").dataset.mutant : null;
  if (!state.file) return { scroll: scrollY, focus, row: rows.findIndex((row) => row.contains(document.activeElement)) };
  const top = bar.getBoundingClientRect().bottom;
  const chunks = [...fileView.children].filter((chunk) => chunk.getBoundingClientRect().bottom > top).slice(0, 2);
  const lines = chunks.flatMap((chunk) => [...chunk.querySelectorAll(".line")]);
  const line = lines.find((each) => each.getBoundingClientRect().bottom > top) ?? lines.at(-1);
  return line ? { line: line.dataset.line, top: line.getBoundingClientRect().top, focus } : null;
}

function returnTo(place) {
  const line = state.file && fileView.querySelector(`[data-line="${place.line}"]`);
  if (line) layOut(line);
  if (line) scrollBy(0, line.getBoundingClientRect().top - place.top);
  else scrollTo(0, place.scroll ?? 0);
  const focused = rows[place.row]?.querySelector("a") ?? linkTo(place.focus)?.closest(".card");
  focused?.focus({ preventScroll: true });
}

function notePlace() {
  history.replaceState(readersPlace(), "");
}

// From the focused stop if it is in view, and otherwise from what the reader sees.
function step(by) {
  const stops = [...(state.file ? fileView.querySelectorAll(".card") : overview.querySelectorAll("tr:not([hidden]) a, .card"))];
  const top = bar.getBoundingClientRect().bottom;
  const isAbove = (stop) => stop.getBoundingClientRect().bottom <= top;
  const focused = stops.findIndex((stop) => stop.contains(document.activeElement));
  const above = stops.filter(isAbove).length;
  const next = stops[focused >= 0 && isInView(stops[focused]) ? focused + by : by > 0 ? above : above - 1];
  focusOn(next);
  if (next && state.file) history.replaceState(null, "", next.querySelector("a").hash);
}

document.getElementById("filters").addEventListener("change", (event) => {
  notePlace();
  keptPlace = history.state ?? {};
  location.hash = address(state.file ? { file: state.file.path } : {}, event.target.value);
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  if (event.key === "Enter" && event.target.matches(".card")) event.target.querySelector("a").click();
  if (event.key === "u" && !state.file) focusOn(overview.querySelector("tr:not([hidden]) a"));
  else if (event.key === "u") {
    notePlace();
    location.hash = address({});
  }
});
document.addEventListener("focusin", (event) => (lastFinding = event.target.closest(".card") ?? lastFinding));
document.addEventListener("click", (event) => event.target.closest("a") && notePlace());
addEventListener("scrollend", notePlace);
addEventListener("hashchange", route);
history.scrollRestoration = "manual";
route();
