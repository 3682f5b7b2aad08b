// Gradio runs this once, with `element` (the shell) and `server` (the methods of `Page`).
const root = element.querySelector(".rn");
const find = (selector) => root.querySelector(selector);
const all = (selector) => [...root.querySelectorAll(selector)];
const textBox = find("textarea");
const fileBox = find("input[type=file]");
const TYPING_PAUSE_MS = 250;

const state = { sheet: null, target: null, columns: [], seed: 0 };
const earlierTexts = [];
let settings, timer;
let edits = 0; // an answer to anything but the latest edit is dropped
let waiting = 0;

function setBusy(change = 0) {
  waiting += change;
  root.setAttribute("aria-busy", waiting > 0 || Boolean(timer));
}

async function ask(method, request) {
  setBusy(1);
  const answer = await server[method]({ ...state, ...request }).catch(() => null);
  setTimeout(() => setBusy(-1)); // after the caller has shown the answer
  return answer ?? { error: "The server did not answer. See whether it is still running." };
}

function show(answer, problemPlace) {
  find(`[data-problem=${problemPlace}]`).textContent = answer.error ?? "";
  for (const [name, html] of Object.entries(answer.parts ?? {})) {
    const part = find(`[data-part=${name}]`);
    if (part) part.innerHTML = html;
  }
  return !answer.error;
}

function readCells() {
  const slots = [[], ...all("tbody tr").map(() => [])];
  for (const cell of all("input[data-field]")) slots[cell.dataset.step].push([cell.dataset.field, cell.value]);
  const [fields, ...steps] = slots.map(Object.fromEntries);
  return { fields, steps, finished: find("input[type=checkbox]").checked };
}

function markCells(marks) {
  for (const cell of all("input[data-field]")) {
    const mark = marks.find(({ step, field }) => step === Number(cell.dataset.step) && field === cell.dataset.field);
    cell.dataset.mark = mark?.kind ?? "";
    cell.title = mark?.message ?? "";
    cell.setAttribute("aria-invalid", mark?.kind === "error");
  }
}

// `typedIn` is the form that the user is typing in, which must not be rewritten under their hands.
async function view(request, typedIn) {
  clearTimeout(timer);
  timer = null;
  const edit = ++edits;
  const answer = await ask("view", request);
  if (edit !== edits) return;
  const isRead = show(answer, "text");
  for (const result of all(".result")) result.inert = !answer.parts?.answers; // they are of an earlier recipe
  if (!isRead) return;
  if (typedIn !== "text") textBox.value = answer.text;
  if (typedIn !== "table") find("[data-table]").innerHTML = answer.table;
  markCells(answer.marks);
  if (answer.text !== earlierTexts.at(-1)) earlierTexts.push(answer.text);
  find("[data-action=undo]").disabled = earlierTexts.length < 2;
}

function load(text) {
  textBox.value = text;
  return view({ text });
}

function changeSteps(change) {
  const cells = readCells();
  change(cells.steps);
  return view({ cells });
}

const actions = {
  async add() {
    await changeSteps((steps) => steps.push({ operation: settings.newOperation }));
    all("input[data-field=operation]").at(-1)?.select();
  },
  remove: ({ step }) => changeSteps((steps) => steps.splice(step - 1, 1)),
  raise: ({ step }) => changeSteps((steps) => steps.splice(step - 2, 0, ...steps.splice(step - 1, 1))),
  undo: () => load(earlierTexts.splice(-2)[0]),
  choose: () => fileBox.click(),
  target({ target }) {
    state.target = target;
    view({ cells: readCells() });
  },
  async endings() {
    const edit = edits;
    const answer = await ask("endings", { cells: readCells(), seed: state.seed++ });
    if (edit === edits) show(answer, "page");
  },
  async download({ suffix, whole }) {
    find("details").open = false;
    const answer = await ask("download", { cells: readCells(), suffix, wholeSheet: whole !== undefined });
    if (!show(answer, "page")) return;
    const href = `data:application/octet-stream;base64,${answer.content}`;
    Object.assign(document.createElement("a"), { href, download: answer.name }).click();
  },
};

async function upload(file) {
  if (file.size > settings.maxBytes) {
    return show({ error: `${file.name} is larger than ${settings.maxBytes / 1e6} MB. Use the command line.` }, "page");
  }
  setBusy(1);
  const reader = new FileReader();
  await new Promise((resolve) => Object.assign(reader, { onloadend: resolve }).readAsDataURL(file));
  const answer = await ask("upload", { name: file.name, content: reader.result?.split(",")[1] ?? "" });
  setBusy(-1);
  if (!show(answer, "page")) return;
  state.sheet = answer.sheet;
  for (const button of all("[data-whole]")) button.hidden = false;
  load(answer.text);
}

root.addEventListener("click", ({ target }) => {
  if (!target.closest("details")) find("details").open = false;
  const data = target.closest("button")?.dataset;
  if (data?.text !== undefined) load(data.text);
  else actions[data?.action]?.(data);
});

root.addEventListener("input", ({ target }) => {
  if (!target.matches("textarea, [data-table] input")) return;
  edits++;
  clearTimeout(timer);
  const send = target === textBox ? () => view({ text: textBox.value }, "text") : () => view({ cells: readCells() }, "table");
  timer = setTimeout(send, TYPING_PAUSE_MS);
  setBusy();
});

root.addEventListener("change", ({ target }) => {
  if (target === fileBox && target.files.length) {
    upload(target.files[0]);
    target.value = ""; // so that a corrected file of the same name can be chosen
  } else if (target.matches("[data-columns]")) {
    state.columns.push(target.value);
    view({ cells: readCells() });
  } else if (target.matches("select")) {
    load(target.value);
    if (target.matches("[data-part=examples]")) target.selectedIndex = 0;
  }
});

ask("start", {}).then((answer) => {
  if (!show((settings = answer), "page")) return;
  fileBox.accept = settings.suffixes.join(",");
  load(settings.text);
});
