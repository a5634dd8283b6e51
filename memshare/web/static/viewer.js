// Searching as you type, the count of a selection, and the keys. Every page works without this.

const all = (selector) => [...document.querySelectorAll(selector)];
let loading;

async function replaceFrom(address, id) {
  loading?.abort();
  loading = new AbortController();
  try {
    const response = await fetch(address, { signal: loading.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const content = page.getElementById(id) ?? page.querySelector("main") ?? page.body;
    document.getElementById(id).replaceChildren(...content.childNodes);
  } catch (error) {
    if (error.name === "AbortError") return;
    document.getElementById(id).textContent = "The viewer has stopped. Start it again in your terminal.";
  }
}

for (const form of all("form[data-live]")) {
  let timer;
  const refresh = () => {
    const address = "?" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    // These are outside the part that is replaced.
    for (const other of all("form[data-with-filters]")) other.action = new URL(address, other.action);
    const project = new URLSearchParams({ token: form.token.value, project: form.project.value });
    for (const link of all("a[data-with-project]")) link.search = project;
    history.replaceState(null, "", address);
    replaceFrom(address, "results");
  };
  const refreshSoon = (event) => {
    clearTimeout(timer);
    // Pinyin that has not become characters yet is no query.
    if (!event.isComposing) timer = setTimeout(refresh, 120);
  };
  form.addEventListener("input", refreshSoon);
  form.addEventListener("compositionend", refreshSoon);
}

for (const part of all("[data-load]")) replaceFrom(part.dataset.load, part.id);

document.getElementById(location.hash.slice(1))?.setAttribute("open", "");

// The browser goes to the top of the message, which may be screens above the highlighted words.
window.addEventListener("load", () => {
  if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") return;
  document.querySelector("#found :is(mark, .marked)")?.scrollIntoView({ block: "center" });
});

// A form is sent once, however often its key is pressed.
let sent;
document.addEventListener("submit", (event) => {
  if (event.timeStamp - sent < 3000) event.preventDefault();
  else sent = event.timeStamp;
});

// Back may bring a page out of the browser's memory. If its form was sent, what it shows has changed since.
window.addEventListener("pageshow", (event) => event.persisted && sent && location.reload());

function countSelection() {
  const [boxes, ticked] = [all("#selected input"), all("#selected :checked")];
  for (const count of all("[data-count]")) count.textContent = `${ticked.length} selected`;
  for (const box of all("[data-all]")) {
    box.checked = ticked.length === boxes.length;
    box.indeterminate = ticked.length > 0 && !box.checked;
  }
}

document.addEventListener("change", countSelection);
window.addEventListener("pageshow", countSelection); // Back brings the ticks back.

document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form button, button[form]")) {
    // By now, the second click of a double click may be on another page's button.
    event.preventDefault();
  } else if (event.target.matches("[data-all]")) {
    for (const box of all(".rows input[type=checkbox]")) box.checked = event.target.checked;
  } else if (event.target.matches("[data-copy]")) {
    navigator.clipboard.writeText(event.target.dataset.copy).then(() => (event.target.textContent = "Copied"));
  } else if (event.target.matches("[data-back]") && history.length > 1) {
    event.preventDefault();
    history.back();
  }
});

function moveFocus(step) {
  const items = all(".item").filter((item) => item.checkVisibility());
  const place = items.indexOf(document.activeElement) + step;
  items[Math.max(0, Math.min(place, items.length - 1))]?.focus();
}

function inField(event) {
  const field = event.target;
  const sends = event.ctrlKey || event.metaKey || (field.matches("[data-enter]") && !event.shiftKey);
  if (event.key === "Escape") field.blur();
  else if (event.key === "Enter" && sends) field.form?.requestSubmit();
  else if (event.key === "ArrowDown" && field.type === "search") moveFocus(1);
  else return false;
  return true;
}

function onPage(event) {
  const target = all("[data-key]").find((each) => each.dataset.key === event.key);
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  if (target) target.matches("input, textarea") ? target.focus() : target.click();
  else if (event.key === "j" || event.key === "k") moveFocus(event.key === "j" ? 1 : -1);
  else if (event.key === "x") event.target.closest("li")?.querySelector("input[type=checkbox]")?.click();
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const handle = event.target.matches("textarea, select, input[type=search]") ? inField : onPage;
  if (!event.isComposing && handle(event)) event.preventDefault();
});
