// Small behaviours that HTML and htmx don't give. Every action itself is a link or a form.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function prepare(root) {
  const format = new Intl.DateTimeFormat(document.documentElement.lang, { dateStyle: "medium", timeStyle: "short" });
  for (const time of all("time[datetime]", root)) time.textContent = format.format(new Date(time.dateTime));
  for (const area of all("textarea", root)) fit(area);
  for (const story of all(".chat .story", root)) story.scrollTop = story.scrollHeight;
}

function fit(area) {
  if (area.scrollHeight > area.clientHeight) area.style.height = `${area.scrollHeight + 2}px`;
}

function element(className, textContent) {
  return Object.assign(document.createElement("div"), { className, textContent });
}

function toast(text) {
  const box = element("toast failed", text);
  document.getElementById("toasts").replaceChildren(box);
  setTimeout(() => box.remove(), 8000);
}

// A form with data-guard knows when it differs from what is saved.
function markDirty(form) {
  if (!form?.hasAttribute("data-guard")) return;
  form.dataset.dirty = "";
  for (const button of all("[data-needs-saved]")) button.disabled = true;
}

function addRow(button) {
  const list = document.getElementById(button.dataset.add);
  if (list.children.length >= Number(button.dataset.most || Infinity)) return toast(button.dataset.full);
  list.append(document.getElementById(`${button.dataset.add}-row`).content.cloneNode(true));
  list.lastElementChild.querySelector("input:not([type=hidden]), select, textarea").focus();
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  document.cookie = `acerto_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
}

document.addEventListener("click", ({ target }) => {
  for (const menu of all(".menu[open]")) if (!menu.firstElementChild.contains(target)) menu.open = false;
  const button = target.closest("button");
  if (!button) return;
  if (button.dataset.add) addRow(button);
  if ("themeSwitch" in button.dataset) switchTheme();
  if (button.dataset.remove) {
    const row = button.closest(button.dataset.remove), list = row.parentElement;
    markDirty(button.form);
    row.remove();
    document.querySelector(`[data-add="${list.id}"]`)?.focus();
  }
});

document.addEventListener("input", ({ target }) => {
  markDirty(target.form);
  if (target.matches("textarea")) fit(target);
});

document.addEventListener("change", ({ target }) => {
  if ("submits" in target.dataset) target.form.requestSubmit();
  if ("rereads" in target.dataset) target.form.requestSubmit(target.form.elements.reread);
  // A tool can't be both required and forbidden.
  const opposite = { must_run: "must_not_run", must_not_run: "must_run" }[target.name];
  if (opposite && target.checked && target.type === "checkbox") {
    for (const other of all(`[name=${opposite}]`)) if (other.value === target.value) other.checked = false;
  }
});

document.addEventListener("keydown", event => {
  if (event.key === "Escape") {
    for (const menu of all(".menu[open]")) {
      menu.open = false;
      menu.firstElementChild.focus();
    }
  }
  if (event.key !== "Enter" || event.isComposing) return;
  if (event.target.id === "try_message") {
    // Enter would otherwise save the form.
    event.preventDefault();
    event.target.nextElementSibling.click();
  }
  if (!event.target.matches("textarea")) return;
  if (event.ctrlKey || event.metaKey || (event.target.closest(".composer") && !event.shiftKey)) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

let leaving = false;
document.addEventListener("submit", event => {
  if (event.defaultPrevented) return;
  const form = event.target;
  if ("sent" in form.dataset) return event.preventDefault();
  leaving = form.hasAttribute("data-guard");
  if (form.method === "post" && (leaving || !document.querySelector("[data-dirty]"))) {
    form.dataset.sent = "";
    event.submitter?.classList.add("working");
    if (form.dataset.wait) document.getElementById("toasts").replaceChildren(element("toast", form.dataset.wait));
  }
});
addEventListener("beforeunload", event => {
  if (!leaving && document.querySelector("[data-dirty]")) event.preventDefault();
});
addEventListener("pageshow", event => event.persisted && location.reload());

// While the server is away, nothing on the page may look current: no green, and no spinner.
function setOffline(offline) {
  document.getElementById("offline").hidden = !offline;
  for (const name of ["offline", "dated"]) document.body.classList.toggle(name, offline);
}
document.addEventListener("htmx:sendError", ({ detail }) => {
  setOffline(true);
  if (detail.requestConfig.verb !== "get") toast(document.body.dataset.offline);
});
document.addEventListener("htmx:beforeOnLoad", event => {
  // A proxy answers for a server that is down, with a page of its own.
  const { xhr } = event.detail, away = xhr.status >= 502 && !xhr.getResponseHeader("HX-Retarget");
  setOffline(away);
  if (away) event.preventDefault();
});
document.addEventListener("htmx:load", ({ target }) => prepare(target));

// The server says when a run moves on or a file changes, and the list is then fetched again.
function watch(bench) {
  let source, due = false;
  const refresh = () => {
    const board = document.getElementById("board");
    // Not under the reader's hands.
    if (!due || board.querySelector(".menu[open], .working, [type=search]:focus") || board.matches(":active, .htmx-request")) return;
    due = false;
    htmx.trigger(board, "refresh");
  };
  const connect = () => {
    source?.close();
    // A browser allows few connections to one server, so a hidden tab gives its own up.
    if (document.hidden) return;
    source = new EventSource(bench.dataset.events);
    source.addEventListener("open", () => setOffline(false));
    // Asking for the list tells a server that is down from a stream that only broke, or a sign-in that has ended.
    source.addEventListener("error", () => {
      due = true;
      if (source.readyState === EventSource.CLOSED) setTimeout(connect, 3000);
    });
    source.addEventListener("changed", ({ data }) => {
      due ||= JSON.parse(data).stamp !== document.getElementById("board").dataset.stamp;
      refresh();
    });
  };
  document.addEventListener("htmx:sendError", () => (due = true));
  document.addEventListener("visibilitychange", connect);
  setInterval(refresh, 500);
  connect();
}

for (const bench of all("[data-events]")) watch(bench);
for (const form of all("form[data-dirty]")) markDirty(form);
for (const note of all(".toast:not(:has(form))")) setTimeout(() => note.remove(), 6000);
const address = new URL(location);
if (address.searchParams.has("note")) {
  address.searchParams.delete("note");
  history.replaceState(null, "", address);
}
