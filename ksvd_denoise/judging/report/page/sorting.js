// Sorts the index by the column whose heading is clicked. Rows without that figure stay at the end.
"use strict";

const headings = [...document.querySelectorAll("thead th")];
const body = document.querySelector("tbody");

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const order = (row) => Number(row.cells[heading.cellIndex]?.dataset.order);
  const lacksIt = (row) => Number.isNaN(order(row));
  const rows = [...body.rows].sort((a, b) => lacksIt(a) - lacksIt(b) || sign * (order(a) - order(b)) || 0);
  for (const row of rows) body.append(row);
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

for (const heading of headings) heading.onclick = () => sortBy(heading);
