// Sorts a table by the column whose heading is pressed.

import { onPress } from "./dom.js";

const collator = new Intl.Collator("en", { numeric: true });

export function sortOnPress() {
  onPress("th button", (button) => {
    const heading = button.closest("th");
    const body = button.closest("table")?.tBodies[0];
    if (!heading || !body) return;
    const numeric = heading.classList.contains("number");
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
    for (const other of heading.parentElement?.children ?? []) other.ariaSort = null;
    heading.ariaSort = descending ? "descending" : "ascending";

    const sign = descending ? -1 : 1;
    /**
     * @param {HTMLElement} a
     * @param {HTMLElement} b
     */
    const order = (a, b) => {
      if (!numeric) return sign * collator.compare(a.textContent ?? "", b.textContent ?? "");
      // What is unknown comes last in both directions.
      const unknown = Number(!a.dataset.value) - Number(!b.dataset.value);
      return unknown || sign * (Number(a.dataset.value ?? 0) - Number(b.dataset.value ?? 0));
    };
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => order(a.cells[column], b.cells[column])));
  });
}
