// A click on a heading sorts its table. A cell's data-sort, if any, is its value as a number.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const number = (cell) => Number(cell.dataset.sort.replace("inf", "Infinity"));
    const compare = (a, b) =>
      "sort" in a.dataset && "sort" in b.dataset
        ? number(a) - number(b) || 0
        : a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
  });
}
