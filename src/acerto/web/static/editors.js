// The editors' own behaviours: a table's columns, a change's conditions, and a webhook's reply. It uses workbench.js.
"use strict";

const copyOf = id => document.getElementById(id).content.firstElementChild.cloneNode(true);
// The rows on show, and the one that "Add row" copies.
const sheetRows = () => [...all("#rows > tr"), document.getElementById("rows-row").content.firstElementChild];

function addColumn() {
  const head = copyOf("new-head");
  document.querySelector("#sheet thead tr").lastElementChild.before(head);
  for (const row of sheetRows()) row.lastElementChild.before(copyOf("new-cell"));
  head.querySelector("[name=column_name]").focus();
}

function removeColumn(button) {
  const head = button.closest("th");
  markDirty(button.form);
  for (const row of sheetRows()) row.children[head.cellIndex].remove();
  head.remove();
  document.querySelector("[data-add-column]").focus();
}

function addCondition(button) {
  const row = copyOf("new-condition");
  button.closest(".change-row").querySelector(".conditions").append(row);
  row.querySelector("input").focus();
}

function pickField(button) {
  const input = button.form.elements[button.dataset.fill];
  input.value = input.value === button.value ? "" : button.value;
  for (const each of all(`[data-fill=${input.name}]`)) each.ariaPressed = each.value === input.value;
  input.closest("details")?.setAttribute("open", "");
  markDirty(button.form);
}

document.addEventListener("htmx:afterSwap", ({ target }) => target.querySelector("[data-likely]")?.click());

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-add-column]")) addColumn();
  if (button?.matches("[data-remove-column]")) removeColumn(button);
  if (button?.matches("[data-add-condition]")) addCondition(button);
  if (button?.matches("[data-fill]")) pickField(button);
});

// A change's fields suggest the columns and ids of its own table.
document.addEventListener("focusin", ({ target }) => {
  if (!target.dataset.suggest) return;
  const table = target.closest(".change-row").querySelector("[name=change_table]");
  target.setAttribute("list", `${target.dataset.suggest}-${table.selectedIndex}`);
});

document.addEventListener("input", ({ target }) => {
  if (target.name !== "column_name" || !target.value.trim()) return;
  for (const row of sheetRows()) row.children[target.closest("th").cellIndex].firstElementChild.ariaLabel = target.value;
});
