// Sends forms in the background, so that a refusal shows beside what was typed.

import { coalesced, parse, refresh } from "./live.js";

function show(form, outcome) {
  document.getElementById("outcome")?.remove();
  const home = form.matches(".fields") ? form : form.querySelector(".fields");
  if (form.querySelector(".drop")) form.append(outcome);
  else (home ?? document.querySelector("main")).prepend(outcome);
  outcome.scrollIntoView({ block: "nearest" });
}

function failure(text) {
  const outcome = Object.assign(document.createElement("div"), { id: "outcome", role: "alert" });
  outcome.append(Object.assign(document.createElement("p"), { className: "notice bad", textContent: text }));
  return outcome;
}

// A form that is sent again unchanged, after a lost reply, has the same key, and starts no second run.
const keys = new Map();

function keyOf(fields) {
  const text = new URLSearchParams(fields).toString();
  if (!keys.has(text)) keys.set(text, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  return keys.get(text);
}

async function send(form, button) {
  const fields = new FormData(form, button);
  if (fields.has("once")) fields.set("once", keyOf(fields));
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const response = await fetch(action, { method: "POST", body });
  if (response.redirected) return location.assign(response.url);
  const outcome = (await parse(response)).getElementById("outcome");
  show(form, outcome ?? failure(`HTTP ${response.status} ${response.statusText}`));
  if (response.ok) refresh();
  form.ariaBusy = null;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  send(form, event.submitter).catch(() => {
    show(form, failure(document.body.dataset.unreachable));
    form.ariaBusy = null;
  });
});

// The Back button restores a page as it was left, in the middle of sending.
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
  keys.clear();
});

for (const drop of document.querySelectorAll(".drop")) {
  const input = drop.querySelector("input");
  for (const type of ["dragenter", "dragleave", "drop"]) {
    drop.addEventListener(type, () => drop.toggleAttribute("data-ui-over", type === "dragenter"));
  }
  input.addEventListener("change", () => {
    input.form.requestSubmit();
    // Or choosing the same file again, once mended, would not count as a change.
    input.value = "";
  });
}

for (const preview of document.querySelectorAll("[data-preview]")) {
  const inputs = [...preview.closest("form").querySelectorAll("[data-previewed]")];
  const update = coalesced(async () => {
    const query = new URLSearchParams(inputs.map((input) => [input.name, input.value]));
    const fresh = await parse(await fetch(`${preview.dataset.preview}?${query}`));
    preview.replaceChildren(...fresh.body.childNodes);
  });
  inputs.forEach((input) => input.addEventListener("input", update));
  update();
}

for (const group of document.querySelectorAll("[data-rows]")) {
  const rows = group.querySelector(".rows");
  const blank = rows.lastElementChild.cloneNode(true);
  group.addEventListener("click", ({ target }) => {
    target.closest("[data-remove-row]")?.parentElement.remove();
    if (target.closest("[data-add-row]")) rows.appendChild(blank.cloneNode(true)).querySelector("input").focus();
  });
}

// "Saved" is said once, and not again on a reload or in a copied link.
const address = new URL(location);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}
