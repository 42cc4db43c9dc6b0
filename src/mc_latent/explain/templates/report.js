// The address holds the view: #QUESTION_ID?class=who&wrong=on. Each change is a step for Back.
const data = JSON.parse(document.querySelector("#data").textContent);
const [bar, filters, list, missing, empty] = [".r-top", ".r-filters", ".r-questions", ".r-missing", ".r-empty"]
  .map((selector) => document.querySelector(selector));
const fields = [...filters.querySelectorAll("[name]")];
const cards = [...document.querySelectorAll("button[name]")];
const ORDERS = {
  closest: (a, b) => a.margin - b.margin,
  surest: (a, b) => b.margin - a.margin,
  unanswerable: (a, b) => a.answerable - b.answerable,
};
const EVIDENCE = { missed: ["later", "none"], none: ["none"], first: ["first"] };

// Text as a person would type it into the search box.
const plain = (text) => text.replace(/[‘’‚ʼ´`′]/g, "'").replace(/[“”„«»″]/g, '"').replace(/[‐-―−]/g, "-")
  .normalize("NFKD").replace(/[\u0300-\u036f\p{Default_Ignorable_Code_Point}]/gu, "")
  .toLowerCase().replace(/\s+/g, " ").trim();
const passages = data.passages.map(plain);
const questions = data.questions.map((question, place) => ({
  ...question,
  element: list.children[place],
  text: question.texts.map(plain).join("\n"),
  picks: new Map(), // What differs from the picture as drawn: a radio group's value, or a bar's 0 or 1.
}));
const named = new Map(questions.map((question) => [question.name, question]));
const owners = new Map(questions.map((question) => [question.element, question]));
const ownerOf = (element) => owners.get(element.closest(".r-questions > details"));
let opened = []; // The one in use comes first, and gives the address its name.
let linked = null; // A link's question shows whatever the filters say, until they change.
let shown = [];
let order = "";
let saved = "";

function settings() {
  const pressed = cards.filter((card) => card.ariaPressed === "true" && card.value !== "all");
  return Object.fromEntries([
    ...pressed.map((card) => [card.name, card.value]),
    ...[...new FormData(filters)].filter(([, value]) => value),
  ]);
}

function tests(view) {
  const sought = plain(view.text ?? "");
  const found = passages.map((passage) => passage.includes(sought));
  return Object.entries({
    class: (question) => question.classes.includes(view.class),
    outcome: (question) => view.outcome.split(" ").includes(question.outcome),
    wrong: (question) => question.results.includes("wrong"),
    tie: (question) => question.results.includes("tie"),
    differ: (question) => question.differ,
    evidence: (question) => question.evidence.some((each) => EVIDENCE[view.evidence].includes(each)),
    least: (question) => question.points >= Number(view.least),
    most: (question) => question.points <= Number(view.most),
    text: (question) => found[question.passage] || question.text.includes(sought),
  }).filter(([name]) => view[name]);
}

function labelOf(name) {
  const card = cards.find((each) => each.name === name && each.ariaPressed === "true");
  if (card) return name === "class" ? card.value : card.firstChild.textContent.trim();
  const field = filters.elements[name];
  if (field.type === "checkbox") return field.labels[0].textContent;
  return field.selectedOptions?.[0].text ?? `${field.ariaLabel}: ${field.value}`;
}

function filter() {
  const view = settings();
  const active = tests(view);
  const sorted = questions.toSorted(ORDERS[view.order] ?? (() => 0));
  if (order !== (view.order ?? "")) for (const { element } of sorted) list.append(element);
  order = view.order ?? "";
  for (const question of questions) {
    question.element.hidden = question !== linked && !active.every(([, passes]) => passes(question));
  }
  shown = sorted.filter((question) => !question.element.hidden);
  filters.querySelector("output").value = `${shown.length} of ${questions.length}`;
  const kept = active.map(([name, passes]) => `“${labelOf(name)}” keeps ${questions.filter(passes).length}`);
  empty.textContent = shown.length ? "" : `No question passes every filter: ${kept.join(", ")}.`;
}

function address(visible = opened.filter((question) => !question.element.hidden)) {
  const query = new URLSearchParams(settings());
  for (const { name } of visible.slice(1)) query.append("open", name);
  for (const { name, picks } of visible) {
    for (const [key, value] of picks) query.append("pick", `${key}.${value}.${name}`);
  }
  return `#${encodeURIComponent(visible[0]?.name ?? "")}${query.size ? `?${query}` : ""}`;
}

function refilter(run = null) {
  linked = null;
  filter();
  save(run);
}

// Reading another open question is no step for Back, but a reload should land on it.
function turnTo(question) {
  if (!opened.includes(question)) return;
  opened = [question, ...opened.filter((each) => each !== question)];
  saved = address();
  history.replaceState(history.state, "", saved);
}

// A run of keystrokes in one box, or of arrow keys in one picture, is one step.
function save(run = null) {
  if (address() === saved) return;
  saved = address();
  missing.textContent = "";
  history[run && history.state === run ? "replaceState" : "pushState"](run, "", saved);
}

function decoded(text) {
  try { return decodeURIComponent(text); } catch { return text; }
}

async function restore() {
  const hash = location.hash.slice(1);
  // An id that was pasted after the "#" may hold "?" or "%".
  const typed = [...named.keys()].find((name) => new URL(`about:blank#${name}`).hash === location.hash);
  const [, head, rest] = hash.match(/([^?]*)\??(.*)/);
  const [name, query] = [typed ?? decoded(head), new URLSearchParams(typed ? "" : rest)];
  for (const field of fields) {
    if (field.type === "checkbox") field.checked = query.has(field.name);
    else field.value = query.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  for (const card of cards) card.ariaPressed = String(card.value === (query.get(card.name) ?? "all"));
  opened = [name, ...query.getAll("open")].flatMap((each) => named.get(each) ?? []);
  for (const question of questions) {
    question.picks.clear();
    question.element.open = opened.includes(question);
  }
  for (const pick of query.getAll("pick")) {
    const [, key, value, owner] = pick.match(/^(\d+\.\w+)\.(\d+)\.(.*)/s) ?? [];
    named.get(owner)?.picks.set(key, value);
  }
  linked = named.get(name);
  filter();
  saved = address();
  missing.textContent = name && !named.has(name) ? `No question in this report has the id ${name}.` : "";
  await Promise.all(opened.map(draw));
  const summary = named.get(name)?.element.firstElementChild;
  summary?.focus({ preventScroll: true });
  summary?.scrollIntoView();
}

function unpacked(packed) {
  const bytes = Uint8Array.from(atob(packed), (byte) => byte.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function draw(question) {
  question.drawn ??= Promise.all([...question.element.querySelectorAll("[data-picture]")].map(
    async (holder) => { holder.innerHTML = await unpacked(holder.dataset.picture); },
  ));
  await question.drawn;
  for (const radio of question.element.querySelectorAll("[type=radio]")) {
    const picked = question.picks.get(keyOf(radio));
    radio.checked = picked ? radio.value === picked : radio.defaultChecked;
  }
  for (const each of barsOf(question.element)) {
    each.dataset.drawn ??= Number(each.open);
    each.open = (question.picks.get(keyOf(each)) ?? each.dataset.drawn) === "1";
  }
}

const barsOf = (element) => [...element.querySelectorAll(".m-split details")];

function keyOf(control) {
  const picture = control.closest("[data-model]");
  return `${picture.dataset.model}.${control.name || `bar${barsOf(picture).indexOf(control)}`}`;
}

async function unfold(fold) {
  const story = document.createElement("template");
  story.innerHTML = await unpacked(data.stories[fold.closest("[data-story]").dataset.story]);
  const { first, last } = fold.dataset;
  if (fold.children.length > 1) return;
  for (const sentence of [...story.content.children].slice(first - 1, last)) fold.append(sentence);
}

function download() {
  // Without the byte order mark, Excel reads UTF-8 as the system's code page.
  const file = new Blob(["\ufeff", data.csv, ...shown.map((question) => question.csv)], { type: "text/csv" });
  const name = `${document.title.replace(/\.\w+$/, "")}-report.csv`;
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
}

for (const card of cards) {
  card.addEventListener("click", () => {
    const value = card.ariaPressed === "true" ? "all" : card.value;
    for (const other of cards) if (other.name === card.name) other.ariaPressed = String(other.value === value);
    refilter();
  });
}
filters.addEventListener("input", ({ target }) => refilter(["search", "number"].includes(target.type) ? target.name : null));
filters.querySelector(".r-download").addEventListener("click", download);
list.addEventListener("toggle", ({ target }) => {
  if (target.dataset.first && target.open) unfold(target);
  if (target.dataset.drawn) {
    const [{ picks }, state] = [ownerOf(target), String(Number(target.open))];
    if (state === target.dataset.drawn) picks.delete(keyOf(target));
    else picks.set(keyOf(target), state);
    return save("pick");
  }
  const question = owners.get(target);
  if (!question || target.open === opened.includes(question)) return;
  opened = target.open ? [question, ...opened] : opened.filter((each) => each !== question);
  if (target.open) draw(question);
  save();
}, true);
list.addEventListener("change", ({ target }) => {
  if (target.type !== "radio") return;
  ownerOf(target).picks.set(keyOf(target), target.value);
  save("pick");
});
for (const event of ["pointerover", "focusin"]) { // A link is brought up to date before it can be used.
  list.addEventListener(event, ({ target }) => target.matches("a") && (target.href = address([ownerOf(target)])));
}
list.addEventListener("click", ({ target }) => target.closest(".r-pictures") && turnTo(ownerOf(target)));
addEventListener("scrollend", () => {
  const room = ({ element }) => {
    const { top, bottom } = element.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, bar.offsetHeight);
  };
  const [most] = opened.toSorted((a, b) => room(b) - room(a));
  if (most && room(most) > Math.max(2 * room(opened[0]), 0)) turnTo(most);
});
history.scrollRestoration = "manual";
// Whatever is scrolled to or focused stops below the bar, however that wraps.
const measure = () => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight + 4}px`);
new ResizeObserver(measure).observe(bar);
list.addEventListener("focusin", ({ target }) => { // Firefox leaves a partly hidden row where it is.
  if (target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest" });
});
addEventListener("popstate", restore);
measure();
restore();
