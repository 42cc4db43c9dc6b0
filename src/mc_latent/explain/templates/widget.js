// Python draws; this script sends it what was clicked, and keeps the viewer's place on a redraw.
const KEPT = "button, input, select, textarea, details, summary, [tabindex]";
const EDITING = "button:not([data-copies]), [data-switch], select, textarea";
const PATIENCE_MS = 2500;
const WAITING = "Waiting for the kernel. If it has stopped, run this cell again.";
const STOPPED = "The kernel that made this widget has stopped, so it takes no more edits. " +
  "Copy the edits as Python from below the picture, then run the cell again.";
const RELOADED = "The page was reloaded, so saving the notebook would lose further edits. " +
  "To go on, show the same widget in a cell again, or call .widget() on the edits as Python.";
const PAGE = String(performance.timeOrigin);

// Names an element by its owners' data attributes, and by its place among those that share them.
function keyed(root) {
  const elements = new Map();
  const counts = new Map();
  for (const element of root.querySelectorAll(KEPT)) {
    const own = (element.matches("summary, .m-rest") ? element.parentElement : element).dataset;
    const owners = ["option", "scorer"].map((name) => element.closest(`[data-${name}]`)?.dataset[name]);
    const radio = element.type === "radio" && [element.name, element.value];
    const name = JSON.stringify([element.tagName, radio, owners, own.key ?? own]);
    counts.set(name, (counts.get(name) ?? 0) + 1);
    elements.set(name + counts.get(name), element);
  }
  return elements;
}

const isTyped = (box) => box.tagName === "TEXTAREA" && box.value !== box.defaultValue;

function viewOf(element) {
  const { checked, open, selectedIndex, scrollLeft, scrollTop, value, selectionStart, selectionEnd } = element;
  return {
    ...(checked && !element.dataset.switch && { checked }),
    ...(isTyped(element) && { value }),
    ...(element.tagName === "TEXTAREA" && { selectionStart, selectionEnd }),
    open, selectedIndex, scrollLeft, scrollTop,
  };
}

// Scrolls whatever holds the element, from the inside out, until it is back at that height.
function hold(element, top) {
  for (let box = element.parentElement; box; box = box.parentElement) {
    box.scrollTop += element.getBoundingClientRect().top - top;
  }
}

function redraw(root, html, clicked) {
  const before = [...keyed(root)];
  const views = new Map(before.map(([key, element]) => [key, viewOf(element)]));
  const [focused, old] = before.find(([, element]) => element.matches(":focus")) ?? [];
  const [anchor, top] = [before.find(([, element]) => element === clicked)?.[0], clicked?.getBoundingClientRect().top];
  const unfolded = [...root.querySelectorAll("[data-first][open]")].map((fold) => fold.dataset);
  const area = old?.closest(".m-edits, .m-scroll, .m-passage")?.classList[0];
  root.innerHTML = html;
  const after = keyed(root);
  for (const [key, element] of after) Object.assign(element, views.get(key));
  // Other evidence cuts the passage into other folds. What was being read stays open.
  for (const fold of root.querySelectorAll("[data-first]")) {
    fold.open = unfolded.some(({ first, last }) => +first <= +fold.dataset.last && +fold.dataset.first <= +last);
  }
  for (const key of [focused, anchor]) after.get(key)?.closest("[data-first]")?.toggleAttribute("open", true);
  const visible = (element) => element?.checkVisibility();
  if (visible(after.get(anchor))) hold(after.get(anchor), top);
  if (!focused) return after.get(anchor);
  const nearby = root.querySelectorAll(`.m-edits.${area} button, .${area}[tabindex]`);
  const next = [after.get(focused), ...nearby, root.querySelector("[data-action=undo]")].find(visible);
  next?.focus({ preventScroll: true });
  return after.get(anchor);
}

function requestOf(target, root) {
  const { action, sentence, word, to, rank, edit, switch: name } = target.dataset;
  const option = Number(target.closest("[data-option]")?.dataset.option);
  const scorer = target.closest("[data-name]")?.dataset.name;
  if (name) return { action: target.checked ? "turn_on" : "turn_off", scorer: name };
  if (sentence) return { action: root.querySelector("select").value, sentence: Number(sentence) };
  if (rank) return { action: "alternative", rank: Number(rank), scorer, option };
  if (target.matches(".m-pinned")) return { action: "unpin", word: Number(word), scorer, option };
  if (word) return { action: "pin", word: Number(word), sentence: Number(to), scorer, option };
  if (edit) {
    const edits = [...root.querySelectorAll(".m-edits span")].map((each) => each.textContent);
    return { action: "without_edit", index: Number(edit), edits };
  }
  if (action !== "reword" && !target.dataset.text) return action && { action };
  const typed = [...root.querySelectorAll("textarea")].filter(isTyped);
  const { question, ...texts } = Object.fromEntries(typed.map((box) => [box.dataset.text, box.value]));
  return { action: "reword", question, options: texts };
}

// Next to what was clicked, on the side where the window has more room.
function say(note, text, beside) {
  note.textContent = text;
  if (!text) return;
  const frame = note.parentElement.getBoundingClientRect();
  const { top, bottom, left } = (beside?.isConnected ? beside : note.parentElement).getBoundingClientRect();
  const above = top - frame.top - note.offsetHeight - 6;
  const below = bottom - frame.top + 6;
  note.style.top = `${above > 0 && (top > innerHeight / 2 || below + note.offsetHeight > frame.height) ? above : below}px`;
  note.style.left = `${Math.max(Math.min(left - frame.left, frame.width - note.offsetWidth), 0)}px`;
}

// Python empties `page` whenever it shows the widget, and the page that shows it signs.
function initialize({ model }) {
  function sign() {
    if (model.get("page")) return;
    model.set("page", PAGE);
    model.save_changes();
  }
  model.on("change:page", sign);
  sign();
}

function render({ model, el }) {
  const make = (className, role = null) => Object.assign(document.createElement("div"), { className, role });
  const [frame, root] = [make("mcl-live"), make("")];
  const [notice, problem] = [make("mcl-theme mcl-notice", "status"), make("mcl-theme mcl-problem", "alert")];
  frame.append(notice, root, problem);
  el.append(frame);
  let [pending, clicked, timer, isGone] = [0, null, null, false];
  const refusal = () => (isGone ? STOPPED : [PAGE, ""].includes(model.get("page")) ? "" : RELOADED);

  // The notice lies over the controls, so that it moves nothing.
  function update() {
    frame.classList.toggle("mcl-stopped", Boolean(refusal()));
    notice.textContent = refusal();
    if (!refusal()) return;
    for (const control of root.querySelectorAll(EDITING)) control.ariaDisabled = "true";
    root.querySelector("[data-key=python]").open = true;
  }

  function draw() {
    clicked = redraw(root, model.get("html"), clicked);
    update();
  }

  function stop() {
    clearTimeout(timer);
    [isGone, frame.ariaBusy] = [true, "false"];
    say(problem, "");
    update();
  }

  function send(target) {
    const request = requestOf(target, root);
    if (!request) return;
    try {
      if (!refusal()) model.send(request);
    } catch { // A kernel that is shut down, not restarted, gives no other sign.
      stop();
    }
    if (refusal()) return say(problem, refusal(), target);
    if (request.action === "reset") root.querySelector(".mcl-controls form").reset();
    [pending, clicked, frame.ariaBusy] = [pending + 1, target, "true"];
    clearTimeout(timer);
    timer = setTimeout(() => say(problem, WAITING, clicked), PATIENCE_MS);
  }

  root.addEventListener("click", (event) => {
    const { target, detail } = event;
    say(problem, "");
    if (target.matches("[data-copies]")) {
      getSelection().selectAllChildren(root.querySelector(".mcl-code"));
      navigator.clipboard?.writeText(root.querySelector(".mcl-code").textContent);
    }
    // A double click would otherwise unpin what it had pinned, or take back two edits.
    const isEcho = detail > 1 && target.matches(".m-cell, [data-edit], [data-sentence]");
    const isSpent = target.ariaDisabled === "true" && !refusal();
    if (target.matches("button, [data-switch]") && !isSpent && !isEcho) send(target);
    if (target.dataset.switch) event.preventDefault(); // A switch moves when Python has agreed.
  });
  root.addEventListener("keydown", (event) => {
    const { target, key } = event;
    // JupyterLab's shortcuts are off inside the widget, so the one that saves is passed outside.
    if (key === "s" && (event.ctrlKey || event.metaKey) && !el.dispatchEvent(new KeyboardEvent("keydown", event))) {
      event.preventDefault();
    }
    if (key === "Escape") say(problem, "");
    if (key === "Enter" && target.dataset.text && !event.isComposing) {
      event.preventDefault();
      event.stopPropagation();
      send(target);
    }
  });
  // Another option scrolls the passage to its evidence. An edit leaves it under the pointer.
  root.addEventListener("change", ({ target }) => target.name === "option" && frame.classList.remove("mcl-still"));
  model.on("change:html", () => {
    frame.classList.add("mcl-still");
    draw();
  });
  model.on("change:page", draw);
  model.on("msg:custom", (reply) => {
    if (!pending) return; // Another view of the same widget asked.
    pending -= 1;
    say(problem, reply.problem, clicked);
    if (pending) return;
    [clicked, frame.ariaBusy] = [null, "false"];
    clearTimeout(timer);
  });
  draw();
  // Jupyter's widget manager says so on a restart, and marks a widget made from a saved state.
  model.on("comm_live_update", stop);
  if (el.classList.contains("jupyter-widgets-disconnected")) stop();
}

export default { initialize, render };
