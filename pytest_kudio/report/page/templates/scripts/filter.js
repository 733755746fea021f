// The filter. It is kept in the history, so that the box and the page agree after Back and after a reload.

const search = document.getElementById("search");
const outcome = document.getElementById("outcome");
let filterable = null;

// Without case or accents, and with "SI-SDR" the same as "si_sdr".
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("-", "_");

function applyFilter() {
  filterable ??= [...document.querySelectorAll("[data-words]")].map((item) => [item, folded(item.dataset.words)]);
  const words = folded(search.value).split(/\s+/);
  for (const [item, text] of filterable) {
    const wanted = !outcome.value || item.dataset.outcome === outcome.value;
    item.toggleAttribute("hidden", !(wanted && words.every((word) => text.includes(word))));
  }
  for (const box of document.querySelectorAll(".filtered")) box.hidden = !box.querySelector("[data-words]:not([hidden])");
  document.getElementById("nothing").hidden = !filterable.length || filterable.some(([item]) => !item.hidden);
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
