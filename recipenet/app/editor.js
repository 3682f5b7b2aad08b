// The recipe's editor. Every edit changes the draft and the cells at once, and the server only comments on it, so no
// answer can arrive in time to undo a key press.
//
// A draft has the line's `text`, the `cells`, and says which it was last `typedIn`. `isUnread` marks a line that the
// server has not understood yet, which is never written over. A run that nobody has touched has no `typedIn`.
const ERROR_PAUSE_MS = 400; // half a word is not worth an error yet
const REASONS_PAUSE_MS = 200;
const MOST_UNDONE = 100;
const NO_CELLS = { fields: {}, steps: [], finished: false };

let model = null; // what the editor needs to know of it, while it is on screen
let edits = 0; // an answer to anything but the latest edit is dropped
let typingIn = null; // key presses in one box are undone together, back to the last sound recipe
let viewing = Promise.resolve();
let seed = 0;

const draft = () => (state.drafts[state.run ?? ""] ??= {});
const slots = () => [draft().cells.fields, ...draft().cells.steps];
const cell = (step, field) => all(`[data-step="${step}"][data-field]`).find((box) => box.dataset.field === field);

function make(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function fit(box) {
  box.style.setProperty("--letters", box.value.length);
}

function makeCell(step, name) {
  const index = model.fields.findIndex((field) => field.name === name);
  const box = make("input", {
    "data-step": step, "data-field": name, "aria-label": step ? `Step ${step}, ${name}` : name,
    list: `rn-${name === "operation" ? name : index}`, spellcheck: false, autocomplete: "off", value: slots()[step][name] ?? "",
  });
  fit(box);
  if (name === "operation") return box;
  return make("label", {}, make("span", {}, `${name} `, make("small", {}, model.fields[index]?.unit ?? "")), box);
}

// A step shows the fields that it has, and those usual for its operation. So no column is there for another's sake.
function makeFields(step) {
  const slot = slots()[step];
  const operation = step ? slot.operation.trim().toLowerCase() || null : "";
  const usual = model.usual.find(([name]) => name.toLowerCase() === operation)?.[1] ?? [];
  const known = model.fields.filter((field) => (step ? field.inSteps : field.inRecipe)).map(({ name }) => name);
  const isShown = (name) => Object.hasOwn(slot, name) || usual.includes(name);
  const names = [...known.filter(isShown), ...Object.keys(slot).filter((name) => ![...known, "operation"].includes(name))];
  const others = known.filter((name) => !isShown(name)).map((name) => new Option(name, name));
  const label = `Add a field to ${step ? `step ${step}` : "the recipe"}`;
  const adder = make("select", { "data-adder": step, "aria-label": label }, make("option", { hidden: "" }, "+ field"), ...others);
  return make("div", { class: "fields" }, ...names.map((name) => makeCell(step, name)), others.length ? adder : "");
}

function makeStep(step) {
  const tool = (action, sign, label) => make("button", { type: "button", "data-action": action, "data-step": step, "aria-label": label }, sign);
  const operation = model.operations.length || slots()[step].operation ? makeCell(step, "operation") : make("span");
  const tools = [
    tool("raise", "↑", `Move step ${step} up`), tool("lower", "↓", `Move step ${step} down`), tool("remove", "×", `Remove step ${step}`),
  ];
  return make("div", { class: "step" }, make("span", { class: "number" }, step), operation, makeFields(step), make("span", { class: "tools" }, ...tools));
}

function drawCells() {
  const { steps, finished } = (draft().cells ??= structuredClone(NO_CELLS));
  redraw(find("[data-cells]"), () => find("[data-cells]").replaceChildren(makeFields(0), ...steps.map((_, index) => makeStep(index + 1))));
  find("[data-finished]").checked = finished;
}

function markCells(marks = []) {
  for (const box of all("[data-field]")) {
    const mark = marks.find(({ step, field }) => step === Number(box.dataset.step) && field === box.dataset.field);
    box.dataset.mark = mark?.kind ?? "";
    box.title = mark?.message ?? "";
    box.setAttribute("aria-invalid", ["error", "unknown"].includes(mark?.kind));
  }
}

function clearAnswers(selector = ".result") {
  showParts(Object.fromEntries(all(selector).map((part) => [part.dataset.part, ""])));
}

function startEditor(told) {
  edits++;
  if (!(model = told ?? null)) return;
  const list = (id, values) => make("datalist", { id: `rn-${id}` }, ...values.map((value) => new Option("", value)));
  stage.append(list("operation", model.operations), ...model.fields.map(({ values }, index) => list(index, values)));
  if (state.reopen && !isInSheet(state.run)) return openRecipe(model.start);
  state.reopen = false;
  return showDraft();
}

const isInSheet = (run) => Boolean(run) && all("[data-picker] option").some(({ value }) => value === run);

// Show the draft in full. The answers on screen are of another, so they go at once.
function showDraft() {
  if (state.run && !isInSheet(state.run)) {
    const { text = "", cells, typedIn = "line" } = draft();
    state.run = null;
    if (state.drafts[""]?.typedIn) remember(); // so that Undo brings back the recipe that this one replaces
    state.drafts[""] = { text, cells, typedIn };
  }
  if (find("[data-picker]")) find("[data-picker]").value = state.run ?? "";
  find("textarea").value = draft().text ?? "";
  typingIn = null;
  drawCells();
  clearAnswers();
  showParts({ origin: "", errors: "" });
  return send(0);
}

const snapshot = () => structuredClone({ run: state.run, draft: draft() });

function remember(box = null) {
  if (!box || box !== typingIn) state.past = [...state.past.slice(1 - MOST_UNDONE), snapshot()];
  state.future = [];
  typingIn = box;
}

function leaveRun() {
  if (state.run && !draft().typedIn) delete state.drafts[state.run];
}

function travel(from, to) {
  if (!from.length) return;
  to.push(snapshot());
  leaveRun();
  const { run, draft: earlier } = from.pop();
  state.drafts[(state.run = run) ?? ""] = earlier;
  return showDraft();
}

// `run` is one of the sheet's, with any edits that it has. A `text` becomes the user's own recipe.
function openRecipe({ run = null, text }) {
  if (draft().cells) remember();
  leaveRun();
  state.run = run || null;
  if (text !== undefined) state.drafts[""] = { text, typedIn: "line" };
  state.reopen = false;
  return model ? showDraft() : go("recipe");
}

function send(errorPause = ERROR_PAUSE_MS) {
  const edit = ++edits;
  const isLatest = () => edit === edits;
  const request = () => ({ draft: draft() });
  save();
  for (const result of all(".result")) result.classList.add("stale");
  find("[data-action=undo]").setAttribute("aria-disabled", !state.past.length);
  find("[data-action=redo]").setAttribute("aria-disabled", !state.future.length);
  // One request at a time, so that fast typing builds no queue.
  const viewed = viewing.then(async () => {
    const answer = isLatest() && (await ask("view", request()));
    if (isLatest() && !answer.error) adopt(answer);
    return answer;
  });
  viewing = viewed.catch(() => {});
  return busy(async () => {
    const answer = await viewed;
    const isSound = answer.isRead && !answer.marks.length;
    if (isLatest() && !isSound) await pause(errorPause);
    if (!isLatest()) return;
    find("[data-slip]").textContent = answer.error ?? "";
    find("[data-kept]").hidden = !draft().isUnread || draft().typedIn !== "cells";
    if (!answer.isRead) clearAnswers();
    showParts(answer.parts ?? { errors: "" });
    markCells(answer.marks);
    if (!answer.isRead) return;
    await pause(errorPause && REASONS_PAUSE_MS);
    if (isLatest() && isSound) typingIn = null;
    for (const action of answer.follow) {
      const more = isLatest() && (await ask(action, request()));
      if (!isLatest()) return;
      if (more.error) {
        clearAnswers(".result.stale"); // they are of an earlier recipe
        return complain(more.error);
      }
      Object.assign(state, more.set);
      showParts(more.parts);
      if (more.marks) markCells(more.marks);
    }
  });
}

// Bring the form that the user did not type in up to date.
function adopt({ text, cells }) {
  const own = draft();
  if (own.typedIn !== "cells") {
    Object.assign(own, { cells, isUnread: false });
    drawCells();
  }
  if (own.typedIn !== "line" && !own.isUnread) find("textarea").value = own.text = text;
  save();
}

// `change` edits the cells, and may give the control to focus. It waits only for a line that is still being read.
function changeCells(change) {
  const run = state.run;
  function now() {
    if (!model || run !== state.run) return;
    remember();
    const focus = change(draft().cells);
    draft().typedIn = "cells";
    drawCells();
    focus?.();
    return send(0);
  }
  return draft().typedIn !== "cells" && waiting ? busy(() => viewing.then(now)) : now();
}

function move(step, to, action) {
  if (to < 1 || to > draft().cells.steps.length) return;
  showParts({ findings: "" }); // their buttons name steps by number
  return changeCells(({ steps }) => {
    steps.splice(to - 1, 0, ...steps.splice(step - 1, 1));
    return () => find(`[data-action=${action}][data-step="${to}"]`)?.focus();
  });
}

Object.assign(actions, {
  open: (data) => openRecipe(data),
  undo: () => travel(state.past, state.future),
  redo: () => travel(state.future, state.past),
  raise: ({ step }) => move(Number(step), step - 1, "raise"),
  lower: ({ step }) => move(Number(step), Number(step) + 1, "lower"),
  remove({ step }) {
    showParts({ findings: "" });
    return changeCells(({ steps }) => void steps.splice(step - 1, 1));
  },
  add: () =>
    changeCells(({ steps }) => {
      const number = steps.push({ ...model.newStep });
      return () => {
        const box = find(`input[data-step="${number}"]`);
        box?.focus();
        box?.select();
      };
    }),
  apply({ change }) {
    const { put, append, finished, raise } = JSON.parse(change);
    if (raise) return move(raise, raise - 1, "none");
    return changeCells((cells) => {
      for (const [step, name, text] of put) if (slots()[step]) slots()[step][name] = text;
      cells.steps.push(...append);
      cells.finished = finished;
    });
  },
  restore() {
    remember();
    state.drafts[state.run] = {};
    find("[data-picker]").focus();
    return showDraft();
  },
  rewrite() {
    find("textarea").focus();
    return changeCells(() => void (draft().isUnread = false));
  },
  target({ target }) {
    state.target = target;
    return send(0);
  },
  endings: () =>
    busy(async () => {
      const edit = edits;
      const answer = await ask("endings", { draft: draft(), seed: seed++ });
      if (edit !== edits) return;
      complain(answer.error);
      showParts(answer.parts);
    }),
});

root.addEventListener("input", ({ target }) => {
  const { step, field } = target.dataset;
  if (!model || !(field !== undefined || target.matches("textarea"))) return;
  complain();
  remember(target);
  if (field === undefined) {
    Object.assign(draft(), { text: target.value, typedIn: "line", isUnread: true });
  } else {
    slots()[step][field] = target.value;
    draft().typedIn = "cells";
    fit(target);
    if (field === "operation") target.nextElementSibling.replaceWith(makeFields(Number(step)));
  }
  send();
});

root.addEventListener("change", ({ target }) => {
  const { picker, examples, finished, adder, curve } = target.dataset;
  const { value, checked } = target;
  if (picker !== undefined) {
    complain();
    openRecipe({ run: value });
  } else if (examples !== undefined) {
    target.selectedIndex = 0;
    openRecipe({ text: value });
  } else if (finished !== undefined) {
    changeCells((cells) => void (cells.finished = checked));
  } else if (adder !== undefined) {
    changeCells(() => {
      slots()[adder][value] = "";
      return () => cell(adder, value).focus();
    });
  } else if (curve !== undefined) {
    state.curves[curve] = value;
    send(0);
  }
});
