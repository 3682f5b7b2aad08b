// The tab's state, its screens and its files. Gradio runs this once, and then editor.js, with `element` (the shell)
// and `server` (whose `answer` is that of `Page`).
const root = element.querySelector(".rn");
const find = (selector) => root.querySelector(selector);
const all = (selector) => [...root.querySelectorAll(selector)];
const stage = find("[data-part=screen]");
const POLL_MS = 700;
const COLUMN_ROLES = ["outcomes", "group", "ignore", "categorical", "formulas", "text", "lists", "recipe_level", "step_level"];

// All of a tab's work. The server keeps files and models, under the keys that are here.
const state = {
  files: [], options: {}, modelOptions: {}, earlierSheet: null,
  model: null, models: [], training: null,
  run: null, drafts: {}, past: [], future: [], reopen: true, target: null, curves: [],
  sort: null, goal: {}, screen: null,
};
let settings;
let waiting = 0;
let screensAsked = 0; // an answer to any but the last is dropped
let pointerIsUp = Promise.resolve();
let isPolling = false;

function save() {
  try {
    sessionStorage.setItem(`recipenet ${settings.name}`, JSON.stringify(state));
  } catch {
    if (state.past.splice(0, Math.ceil(state.past.length / 2)).length) save();
    else complain("The browser keeps no more for this page, so a reload would lose your edits. Download them.");
  }
}

function complain(text = "") {
  const place = find("[data-problem]");
  place.textContent = text;
  if (text) place.scrollIntoView({ block: "nearest" });
}

async function busy(work) {
  root.setAttribute("aria-busy", ++waiting > 0);
  try {
    return await work();
  } finally {
    root.setAttribute("aria-busy", --waiting > 0);
  }
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function ask(action, request = {}) {
  const { past, future, drafts, ...shared } = state;
  const answer = await server.answer({ ...shared, action, ...request }).catch(() => null);
  await pointerIsUp; // a button that is replaced between press and release gets no click
  return answer ?? { error: "The server did not answer. See whether it is still running." };
}

// Whatever `draw` replaces within `part`, the keyboard and any open sections stay where they were.
function redraw(part, draw) {
  const controls = () => [...part.querySelectorAll("button, select, input, textarea, summary")];
  const name = (control) => control.getAttribute("aria-label") ?? control.closest("label")?.textContent ?? control.textContent;
  const focused = document.activeElement;
  const [place, label] = [controls().indexOf(focused), part.contains(focused) && name(focused)];
  const opened = [...part.querySelectorAll("details[open]:not(.dropdown) > summary")].map(name);
  draw();
  for (const summary of part.querySelectorAll("summary")) summary.parentElement.open ||= opened.includes(name(summary));
  if (place < 0) return;
  const heir = controls().find((control) => name(control) === label) ?? controls()[place] ?? controls().at(-1);
  heir?.focus({ preventScroll: true });
  if (!part.contains(document.activeElement)) {
    const outer = part.childElementCount ? part : part.parentElement;
    outer.tabIndex = -1;
    outer.focus({ preventScroll: true });
  }
}

function showParts(parts = {}) {
  for (const [name, html] of Object.entries(parts)) {
    const part = find(`[data-part=${name}]`);
    if (part) redraw(part, () => (part.innerHTML = html));
    part?.classList.remove("stale");
  }
}

function showScreen() {
  return busy(async () => {
    const asked = ++screensAsked;
    const answer = await ask("screen", { screen: location.hash.slice(1) || state.screen, drafts: state.drafts });
    if (asked !== screensAsked) return;
    Object.assign(state, answer.set);
    if (answer.error) complain(answer.error);
    if (answer.again) return showScreen();
    if (answer.error) return;
    if (answer.screen !== stage.dataset.screen) {
      const hadFocus = stage.contains(document.activeElement);
      stage.replaceChildren();
      if (hadFocus) stage.focus({ preventScroll: true });
      window.scrollTo(0, 0);
    }
    stage.dataset.screen = state.screen = answer.screen;
    history.replaceState(null, "", `#${answer.screen}`);
    showParts(answer.parts);
    save();
    sortRuns();
    find("iframe")?.addEventListener("load", fitReport);
    followTraining();
    await startEditor(answer.editor);
  });
}

function go(screen, changes) {
  Object.assign(state, changes);
  if (screen && screen !== state.screen) history.pushState(null, "", `#${screen}`);
  save();
  return showScreen();
}

// Ask the server to do something, and do what its answer says.
function act(action, request) {
  return busy(async () => {
    const answer = await ask(action, request);
    complain(answer.error);
    showParts(answer.parts);
    if (answer.file) saveFile(answer.file);
    if (answer.set || answer.go) await go(answer.go, answer.set);
  });
}

function saveFile({ name, content }) {
  const href = `data:application/octet-stream;base64,${content}`;
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

function upload(action, files, adds) {
  async function encoded(file) {
    if (file.size > settings.maxBytes) return { name: file.name, content: null };
    const reader = new FileReader();
    await new Promise((resolve) => Object.assign(reader, { onloadend: resolve }).readAsDataURL(file));
    return { name: file.name, content: reader.result?.split(",")[1] ?? "" };
  }
  return busy(async () => act(action, { uploads: await Promise.all(files.map(encoded)), adds }));
}

async function followTraining() {
  if (isPolling) return;
  isPolling = true;
  let wasRunning = false;
  while (state.training) {
    const training = state.training;
    const answer = await ask("progress");
    if (training !== state.training) continue;
    showParts(answer.parts ?? { share: "" });
    if (answer.isRunning || answer.error) {
      wasRunning = true;
      await pause(POLL_MS);
      continue;
    }
    Object.assign(state, answer.set);
    save();
    // The forms of the other screens do not depend on the model, and may be in use.
    const isShown = answer.set ? ["model", "runs", "recipe"] : wasRunning || find("progress") ? ["model"] : [];
    if (isShown.includes(state.screen)) showScreen();
    else if (wasRunning) showParts({ share: answer.set ? "✓" : "⚠" });
    break;
  }
  isPolling = false;
}

function fitReport() {
  const frame = find("iframe");
  if (frame?.contentDocument?.body) frame.style.height = `${frame.contentDocument.documentElement.offsetHeight + 4}px`;
}

function sortRuns() {
  const table = find("[data-sortable]");
  const headings = table ? [...table.tHead.rows[0].cells] : [];
  const column = headings.findIndex((heading) => heading.firstElementChild.dataset.name === state.sort?.name);
  if (column < 0) return;
  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[column].setAttribute("aria-sort", state.sort.sign > 0 ? "ascending" : "descending");
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const rows = [...table.tBodies[0].rows].map((row) => [row.cells[column].dataset.order, row]);
  // Empty cells come last either way, and so do words among numbers.
  rows.sort(([a], [b]) => !a - !b || isNaN(a) - isNaN(b) || state.sort.sign * (isNaN(a) ? compare(a, b) : a - b));
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

function choose(purpose, choice) {
  for (const [option, value] of Object.entries(choice)) {
    const options = state[purpose];
    options[option] = Array.isArray(value) ? [...new Set([...(options[option] ?? []), ...value])] : value || null;
  }
}

function forget(purpose, option, value) {
  const given = state[purpose][option];
  if (Array.isArray(given)) state[purpose][option] = given.filter((own) => own !== value);
  else if (String(given) === value) delete state[purpose][option];
}

function useColumn(purpose, column, role) {
  for (const other of COLUMN_ROLES) forget(purpose, other, column);
  if (role) choose(purpose, { [role]: role === "group" ? column : [column] });
}

function closeMenus(except) {
  for (const menu of all(".dropdown[open]").filter((menu) => menu !== except)) {
    if (menu.contains(document.activeElement)) menu.firstElementChild.focus();
    menu.open = false;
  }
}

const actions = {
  go: ({ screen }) => go(screen),
  ask: ({ request }) => act(request),
  set: ({ changes }) => go(null, JSON.parse(changes)),
  pick: ({ which }) => find(`[data-upload][aria-label="${which}"]`).click(),
  choose({ purpose, choice, then }) {
    choose(purpose, JSON.parse(choice));
    return then ? act(then) : go();
  },
  forget({ purpose, option, value }) {
    forget(purpose, option, value);
    return go();
  },
  sort({ name }) {
    state.sort = { name, sign: state.sort?.name === name ? -state.sort.sign : 1 };
    save();
    sortRuns();
  },
  download({ request, what, suffix }) {
    closeMenus();
    return act(request, { what, suffix, draft: draft(), drafts: state.drafts });
  },
};

root.addEventListener("click", ({ target }) => {
  const data = target.closest("button")?.dataset;
  if (!data?.action) return;
  complain();
  actions[data.action](data);
});

root.addEventListener("change", ({ target }) => {
  const { upload: action, adds, purpose, column, option, several, prefix = "" } = target.dataset;
  if (action && target.files.length) {
    upload(action, [...target.files], adds !== undefined);
    target.value = ""; // so that a corrected file of the same name can be chosen
  } else if (purpose) {
    const value = target.type === "checkbox" ? target.checked && "outcomes" : target.value;
    if (column !== undefined) useColumn(purpose, column, value);
    else if (option === "group") useColumn(purpose, value, "group");
    else if (value || several === undefined) choose(purpose, { [option]: several === undefined ? value : [prefix + value] });
    // A group that was found by its name would be found again.
    if (column !== undefined && value !== "group" && column === find("select[data-option=group]")?.value) choose(purpose, { group: "none" });
    complain();
    go();
  }
});

root.addEventListener("input", ({ target }) => {
  if (target.dataset.goal === undefined) return;
  state.goal[target.dataset.goal] = target.value;
  save();
  complain();
  showParts({ batch: "" }); // they were for another goal
});

root.addEventListener("submit", (event) => {
  event.preventDefault();
  const goal = JSON.stringify(state.goal);
  showParts({ batch: '<section class="card"><p>Looking for the most promising runs.</p><progress></progress></section>' });
  busy(async () => {
    const answer = await ask("propose");
    if (goal !== JSON.stringify(state.goal) || state.screen !== "next") return;
    showParts(answer.parts ?? { batch: '<p class="problem" role="alert"></p>' });
    if (answer.error) find("[data-part=batch] p").textContent = answer.error;
    find("[data-part=batch]").scrollIntoView({ block: "nearest" });
  });
});

root.addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("button")) return;
  pointerIsUp = new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, 1000);
  });
});

addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  upload(files[0].name.endsWith(".zip") ? "openModel" : "upload", files, false);
});
addEventListener("click", ({ target }) => closeMenus(target.closest?.(".dropdown")));
addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());
addEventListener("popstate", () => settings && showScreen());
addEventListener("resize", fitReport);

busy(async () => {
  const answer = await ask("start");
  if (answer.error) return complain(answer.error);
  settings = answer;
  for (const input of all("[data-upload=upload]")) input.accept = settings.suffixes.join();
  try {
    Object.assign(state, JSON.parse(sessionStorage.getItem(`recipenet ${settings.name}`)));
  } catch {} // a browser may refuse storage, and `save` then says so
  await showScreen();
});
