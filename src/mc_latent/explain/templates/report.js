// The address holds the view: #QUESTION_ID?class=who&wrong=on. Each change is a step for Back.
const data = JSON.parse(document.querySelector("#data").textContent);
const [bar, filters, list, missing] = [".r-top", ".r-filters", ".r-questions", ".r-missing"]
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
  picks: new Map(), // "model.option" or "model.scorer" -> the radio button's value
}));
const named = new Map(questions.map((question) => [question.name, question]));
const owners = new Map(questions.map((question) => [question.element, question]));
const ownerOf = (element) => owners.get(element.closest(".r-questions > details"));
let opened = []; // The last opened comes first, and gives the address its name.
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

function filter() {
  const view = settings();
  const sought = plain(view.text ?? "");
  const found = passages.map((passage) => passage.includes(sought));
  const sorted = questions.toSorted(ORDERS[view.order] ?? (() => 0));
  if (order !== (view.order ?? "")) for (const { element } of sorted) list.append(element);
  order = view.order ?? "";
  for (const question of questions) {
    question.element.hidden = !(
      question.classes.includes(view.class ?? "all") &&
      (!view.outcome || question.outcome === view.outcome) &&
      (!view.wrong || question.results.includes("wrong")) &&
      (!view.tie || question.results.includes("tie")) &&
      (!view.differ || question.differ) &&
      (!view.evidence || question.evidence.some((each) => EVIDENCE[view.evidence].includes(each))) &&
      question.points >= Number(view.least ?? 0) &&
      question.points <= Number(view.most ?? 100) &&
      (found[question.passage] || question.text.includes(sought))
    );
  }
  shown = sorted.filter((question) => !question.element.hidden);
  filters.querySelector("output").value = `${shown.length} of ${questions.length}`;
}

function address() {
  const visible = opened.filter((question) => !question.element.hidden);
  const query = new URLSearchParams(settings());
  for (const { name } of visible.slice(1)) query.append("open", name);
  for (const { name, picks } of visible) {
    for (const [key, value] of picks) query.append("pick", `${key}.${value}.${name}`);
  }
  return `#${encodeURIComponent(visible[0]?.name ?? "")}${query.size ? `?${query}` : ""}`;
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
}

const keyOf = (radio) => `${radio.closest("[data-model]").dataset.model}.${radio.name}`;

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
    filter();
    save();
  });
}
filters.addEventListener("input", ({ target }) => {
  filter();
  save(["search", "number"].includes(target.type) ? target.name : null);
});
filters.querySelector(".r-download").addEventListener("click", download);
list.addEventListener("toggle", ({ target }) => {
  if (target.dataset.first && target.open) unfold(target);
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
// Whatever is scrolled to or focused stops below the bar, however that wraps.
const measure = () => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight + 4}px`);
new ResizeObserver(measure).observe(bar);
list.addEventListener("focusin", ({ target }) => { // Firefox leaves a partly hidden row where it is.
  if (target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest" });
});
addEventListener("popstate", restore);
measure();
restore();
