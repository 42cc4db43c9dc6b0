const filters = document.querySelector(".r-filters");
const list = document.querySelector(".r-questions");
const classes = [...document.querySelectorAll(".r-classes button")];
const passages = JSON.parse(document.querySelector("#passages").textContent)
  .map((passage) => passage.toLowerCase());
const questions = [...list.children].map((element) => ({
  element,
  classes: JSON.parse(element.dataset.classes),
  margin: Number(element.dataset.margin),
  text: element.dataset.text.toLowerCase(),
}));

function filter() {
  const { text, wrong, differ, least, most } = filters.elements;
  const sought = text.value.trim().toLowerCase();
  const found = passages.map((passage) => passage.includes(sought));
  const chosen = classes.find((button) => button.ariaPressed === "true").value;
  for (const question of questions) {
    const { dataset } = question.element;
    question.element.hidden = !(
      question.classes.includes(chosen) &&
      (!wrong?.checked || "wrong" in dataset) &&
      (!differ?.checked || "differ" in dataset) &&
      question.margin >= Number(least.value) &&
      question.margin <= Number(most.value || Infinity) &&
      (found[dataset.passage] || question.text.includes(sought))
    );
  }
  const shown = questions.filter((question) => !question.element.hidden).length;
  filters.querySelector("output").value = `${shown} of ${questions.length}`;
}

function sort() {
  const direction = Number(filters.elements.order.value);
  for (const { element } of questions.toSorted((a, b) => direction * (a.margin - b.margin))) {
    list.append(element);
  }
}

async function unpack(holder) {
  const bytes = Uint8Array.from(atob(holder.dataset.picture), (byte) => byte.charCodeAt(0));
  delete holder.dataset.picture;
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  holder.innerHTML = await new Response(stream).text();
}

for (const button of classes) {
  button.addEventListener("click", () => {
    for (const other of classes) other.ariaPressed = String(other === button);
    filter();
  });
}
filters.addEventListener("input", filter);
filters.elements.order.addEventListener("change", sort);
list.addEventListener("toggle", ({ target }) => {
  target.querySelectorAll("[data-picture]").forEach(unpack);
}, true);
filter();
