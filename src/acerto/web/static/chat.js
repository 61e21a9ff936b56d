// The chat beside the list of tests. It outlives the page, so that Run tests and Back lose nothing. It uses workbench.js.
"use strict";

const side = document.getElementById("side");
const CHAT = `chat ${location.pathname}`;
const box = () => document.getElementById("chat-message");

function remember(typed = box()?.value) {
  const address = side.querySelector(".chat")?.dataset.address;
  if (address) sessionStorage.setItem(CHAT, JSON.stringify({ address, typed }));
  else sessionStorage.removeItem(CHAT);
}

async function reopen() {
  const { address, typed } = JSON.parse(sessionStorage.getItem(CHAT) ?? "{}");
  if (!address) return;
  sessionStorage.removeItem(CHAT);
  await htmx.ajax("GET", address, side);
  if (typed && box()) box().value = typed;
  remember();
}

// A message shows at once, while the agent works on its answer.
side.addEventListener("htmx:beforeSend", ({ target }) => {
  if (!target.matches(".composer")) return;
  const story = side.querySelector(".story");
  story.append(element("bubble typed pending", box().value), element("bubble agent pending", "…"));
  story.scrollTop = story.scrollHeight;
  box().readOnly = true;
  remember("");
});
side.addEventListener("htmx:afterRequest", ({ target }) => {
  if (!target.matches(".composer")) return;
  for (const bubble of all(".pending")) bubble.remove();
  if (box()) box().readOnly = false;
});
side.addEventListener("htmx:afterSwap", () => remember());
side.addEventListener("input", () => remember());
side.addEventListener("click", ({ target }) => target.closest("[data-remove]") && sessionStorage.removeItem(CHAT));

if (side.querySelector(".chat")) {
  remember();
  // Back must find this chat, and not open the test's again.
  const here = new URL(location);
  for (const name of ["test", "agent"]) here.searchParams.delete(name);
  history.replaceState(null, "", here);
} else {
  addEventListener("DOMContentLoaded", reopen);
}
