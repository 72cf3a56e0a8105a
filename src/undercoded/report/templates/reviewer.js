"use strict";
const byId = (id) => document.getElementById(id);
const { ids, rows, file, store } = JSON.parse(byId("data").textContent);
const buttons = [...document.querySelectorAll("[data-answer]")];
let answers = ids.map(() => "");
let place = 0;
let isSaved = true;

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    byId("unkept").hidden = false;
  }
}

function resume() {
  withStorage((storage) => (answers = JSON.parse(storage.getItem(store)) ?? answers));
  place = firstOpen(place);
  show();
}

function show(message = "") {
  const done = answers.filter(Boolean).length;
  const isDone = done === ids.length;
  byId("place").textContent = `Chart ${place + 1} of ${ids.length}`;
  byId("id").textContent = ids[place];
  byId("count").textContent = `${done} of ${ids.length} answered`;
  byId("said").textContent = message + (isDone ? " Every chart has an answer." : "");
  byId("save").classList.toggle("due", isDone);
  byId("back").disabled = place === 0;
  byId("next").disabled = place === ids.length - 1;
  byId("clear").disabled = !answers[place];
  Object.assign(document.querySelector("progress"), { max: ids.length, value: done });
  for (const it of buttons) it.setAttribute("aria-pressed", it.dataset.answer === answers[place]);
}

function firstOpen(from) {
  return [answers.indexOf("", from), answers.indexOf(""), place].find((it) => it >= 0);
}

function answer(word) {
  const message = `${ids[place]}: ${word || "cleared"}.`;
  answers[place] = word;
  isSaved = false;
  withStorage((storage) => storage.setItem(store, JSON.stringify(answers)));
  if (word) place = firstOpen(place);
  show(message);
}

function move(step) {
  place = Math.min(Math.max(place + step, 0), ids.length - 1);
  show();
}

function save() {
  const filled = rows.map((row, j) => row.map((cell) => cell ?? answers[j - 1]));
  const lines = filled.map((row) => row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(","));
  // The byte order mark tells Excel that this is UTF-8.
  const sheet = new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" });
  const link = { href: URL.createObjectURL(sheet), download: file };
  Object.assign(document.createElement("a"), link).click();
  isSaved = true;
  show(`Look for ${file} among your downloads, and give it to the analyst.`);
}

const actions = {
  y: () => answer("yes"),
  n: () => answer("no"),
  c: () => answer("cannot tell"),
  delete: () => answer(""),
  backspace: () => answer(""),
  arrowleft: () => move(-1),
  arrowright: () => move(1),
  s: save,
};
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "s");
  if (!Object.hasOwn(actions, key) || isShortcut) return;
  event.preventDefault();
  // A key that is held down must not answer charts that nobody has seen.
  if (!event.repeat || key.startsWith("arrow")) actions[key]();
});
for (const it of buttons) {
  it.onclick = (event) => event.detail > 1 || answer(it.dataset.answer); // Nor must a double click.
}
byId("clear").onclick = actions.delete;
byId("back").onclick = actions.arrowleft;
byId("next").onclick = actions.arrowright;
byId("save").onclick = save;
addEventListener("copy", (event) => {
  if (!getSelection().isCollapsed) return;
  event.clipboardData.setData("text/plain", ids[place]);
  event.preventDefault();
});
addEventListener("storage", (event) => event.key === store && resume()); // The same page, open in another tab.
addEventListener("beforeunload", (event) => isSaved || byId("unkept").hidden || event.preventDefault());

resume();
