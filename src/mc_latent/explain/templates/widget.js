// Python draws; this script sends it what was clicked, and keeps the viewer's place on a redraw.
const VIEW_STATE = "[name=option], [name=scorer], .m-more input, details, select, .m-scroll, .m-passage";

// Names an element by its owners' data attributes, and by its place among those that share them.
function keyed(root, selector) {
  const elements = new Map();
  for (const element of root.querySelectorAll(selector)) {
    const owners = [element.closest("[data-option]"), element.closest("[data-scorer]"), element];
    const name = element.tagName + (element.type === "radio" ? element.name + element.value : "") +
      JSON.stringify(owners.map((owner) => owner?.dataset));
    let place = 0;
    while (elements.has(name + place)) place += 1;
    elements.set(name + place, element);
  }
  return elements;
}

function redraw(root, html) {
  const before = new Map([...keyed(root, VIEW_STATE)].map(([key, element]) => {
    const { checked, open, selectedIndex, scrollLeft, scrollTop } = element;
    return [key, { checked, open, selectedIndex, scrollLeft, scrollTop }];
  }));
  const focused = [...keyed(root, "button, input")].find(([, element]) => element.matches(":focus"));
  root.innerHTML = html;
  for (const [key, element] of keyed(root, VIEW_STATE)) {
    const { checked, ...rest } = before.get(key) ?? {};
    Object.assign(element, rest, checked && { checked });
  }
  keyed(root, "button, input").get(focused?.[0])?.focus({ preventScroll: true });
}

function requestOf(target, root) {
  const { action, sentence, word, to, rank, switch: name } = target.dataset;
  const option = Number(target.closest("[data-option]")?.dataset.option);
  const scorer = target.closest("[data-name]")?.dataset.name;
  if (name) return { action: target.checked ? "turn_on" : "turn_off", scorer: name };
  if (sentence) return { action: root.querySelector("select").value, sentence: Number(sentence) };
  if (rank) return { action: "alternative", rank: Number(rank), scorer, option };
  if (target.matches(".m-pinned")) return { action: "unpin", word: Number(word), scorer, option };
  if (word) return { action: "pin", word: Number(word), sentence: Number(to), scorer, option };
  if (action !== "reword") return action && { action };
  const edited = [...root.querySelectorAll("textarea")].filter((box) => box.value !== box.defaultValue);
  const { question, ...texts } = Object.fromEntries(edited.map((box) => [box.dataset.text, box.value]));
  return { action, question, options: texts };
}

function render({ model, el }) {
  const root = document.createElement("div");
  const problem = Object.assign(document.createElement("div"), { className: "mcl-theme mcl-problem", role: "alert" });
  el.append(root);
  const draw = () => {
    redraw(root, model.get("html"));
    root.firstElementChild.after(problem);
  };
  const complain = () => { problem.textContent = model.get("problem"); };
  root.addEventListener("click", ({ target }) => {
    const request = requestOf(target, root);
    // A switch moves when Python has agreed.
    if (target.dataset.switch) target.checked = !target.checked;
    if (request) model.send(request);
  });
  model.on("change:html", draw);
  model.on("change:problem", complain);
  draw();
  complain();
}

export default { render };
