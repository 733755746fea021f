// The filter. It is kept in the history, so that the box and the page agree after Back and after a reload.

const search = document.getElementById("search");
const outcome = document.getElementById("outcome");
let filterable = null;

// Without case or accents, and with "SI-SDR" the same as "si_sdr".
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("-", "_");

// Each thing that can be hidden, with its words and the files of its check's corpus.
function findFilterable() {
  const files = new Map();
  for (const table of document.querySelectorAll("[data-check] .files")) {
    const rows = [...table.querySelectorAll("td.name")].map((cell) => ({ row: cell.parentElement, name: folded(cell.textContent) }));
    files.set(table.closest("[data-check]").dataset.check, rows);
  }
  const items = [...document.querySelectorAll("[data-words]")];
  return items.map((item) => ({ item, text: folded(item.dataset.words), files: files.get(item.dataset.check) ?? [] }));
}

function applyFilter() {
  filterable ??= findFilterable();
  const words = folded(search.value).split(/\s+/).filter(Boolean);
  for (const { item, text, files } of filterable) {
    const ofFiles = words.filter((word) => files.some(({ name }) => name.includes(word)));
    const wanted = !outcome.value || item.dataset.outcome === outcome.value;
    item.hidden = !(wanted && words.every((word) => text.includes(word) || ofFiles.includes(word)));
    if (!item.contains(files[0]?.row ?? null)) continue;
    for (const { row, name } of files) row.hidden = !ofFiles.every((word) => name.includes(word));
    if (ofFiles.length && item.matches("details")) item.open = true;
  }
  for (const box of document.querySelectorAll(".filtered")) box.hidden = !box.querySelector("[data-words]:not([hidden])");
  document.getElementById("nothing").hidden = !filterable.length || filterable.some(({ item }) => !item.hidden);
  if (Player.playing?.element.closest("[hidden]")) Player.playing.pause();
}

const rememberFilter = () => history.replaceState({ search: search.value, outcome: outcome.value }, "");

function restoreFilter() {
  if (!history.state) return rememberFilter(); // a link to a failure keeps the filter
  search.value = history.state.search;
  outcome.value = history.state.outcome;
  applyFilter();
}

for (const control of [search, outcome]) {
  control.addEventListener("input", applyFilter);
  control.addEventListener("input", rememberFilter);
}
addEventListener("pageshow", restoreFilter);
addEventListener("popstate", restoreFilter);
