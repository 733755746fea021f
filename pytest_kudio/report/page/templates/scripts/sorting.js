// Sorting a table. Numbers are sorted within their metric, because decibels and STOI do not compare.

const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const numeric = heading.matches(".number");
  const grouping = numeric && heading.parentElement.querySelector(".grouping");
  const rows = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    const group = grouping ? (row.cells[grouping.cellIndex].dataset.metric ?? "") : "";
    return { row, group, key: numeric ? cell.dataset.value : cell.textContent };
  });
  const compare = numeric ? (a, b) => a - b : collator.compare;
  // Empty cells go last in either direction.
  rows.sort((a, b) => !a.key - !b.key || collator.compare(a.group, b.group) || sign * compare(a.key, b.key));
  body.replaceChildren(...rows.map(({ row }) => row));
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest(".sortable th");
  if (heading) sortBy(heading);
});
