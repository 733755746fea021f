"use strict";
const search = document.getElementById("search");
const outcome = document.getElementById("outcome");
const items = [...document.querySelectorAll("[data-name]")];

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const item of items) {
    const name = item.dataset.name.toLowerCase();
    const wanted = !outcome.value || item.dataset.outcome === outcome.value;
    item.hidden = !(wanted && words.every((word) => name.includes(word)));
  }
  document.getElementById("nothing").hidden = !items.length || items.some((item) => !item.hidden);
}
search.addEventListener("input", filter);
outcome.addEventListener("change", filter);

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});

const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const numeric = heading.classList.contains("number");
  const rows = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: numeric ? cell.dataset.value : cell.textContent };
  });
  // Empty cells go last in either direction.
  rows.sort((a, b) => !a.key - !b.key || sign * (numeric ? a.key - b.key : collator.compare(a.key, b.key)));
  body.replaceChildren(...rows.map(({ row }) => row));
}

// Starting is refused when a quicker switch overtakes it, which is no fault.
const play = (audio) => audio.play().catch(() => {});

function switchTo(button) {
  const audio = button.closest(".player").querySelector("audio");
  const place = audio.currentTime;
  const playing = !audio.paused;
  for (const other of button.parentElement.children) other.setAttribute("aria-pressed", other === button);
  audio.preload = "auto";
  audio.src = button.dataset.audio;
  audio.currentTime = place;
  if (playing) play(audio);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.audio) switchTo(button);
  else if (button?.closest(".sortable th")) sortBy(button.closest("th"));
});

document.addEventListener("play", ({ target }) => {
  for (const audio of document.querySelectorAll("audio")) if (audio !== target) audio.pause();
}, true);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Enter") event.target.blur();
    return;
  }
  const failures = [...document.querySelectorAll("article:not([hidden])")];
  const current = document.activeElement.closest("article");
  const failure = current ?? failures[0];
  if (event.key === "/") {
    event.preventDefault();
    search.focus();
  } else if (event.key === "j" || event.key === "k") {
    const next = failures[current ? failures.indexOf(current) + (event.key === "j" ? 1 : -1) : 0];
    next?.focus({ preventScroll: true });
    next?.scrollIntoView();
  } else if (event.key === "p") {
    const audio = failure?.querySelector("audio");
    if (audio?.paused) play(audio);
    else audio?.pause();
  } else if (/^[123]$/.test(event.key)) {
    const button = failure?.querySelectorAll("[data-audio]")[event.key - 1];
    if (button) switchTo(button);
  }
});
