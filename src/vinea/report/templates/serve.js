"use strict";
// The page of `vinea serve`. It polls the server's state, and sends each changed cell of the sheet.
const POLL_INTERVAL_MS = 700;
const BLOCK_COLUMNS = ["area_ha", "row_spacing_m", "vine_spacing_m", "block_length_m"];
// For the sheet's error messages, which name its columns.
const COLUMN_LABELS = {
  length_m: "the length",
  block_length_m: "length of all rows",
  area_ha: "area",
  row_spacing_m: "row spacing",
  vine_spacing_m: "vine spacing",
  hand_count: "the hand count",
  bunch_g: "the bunch mass",
  start_s: "the first post",
  end_s: "the last post",
};
const getElement = (id) => document.getElementById(id);
const queryInputs = (root) => [...root.querySelectorAll("[data-column]")];
const cloneTemplate = (id) => getElement(id).content.firstElementChild.cloneNode(true);
const makeBlockKey = (name) => name.trim().normalize().toLowerCase();
// A cell that looks like a formula is stored with a leading apostrophe.
const unescapeCell = (cell = "") => cell.replace(/^'(?=[-=+@])/, "");

let state = { lines: [], errors: [] };
// The views are kept between updates, so that typing is not interrupted.
const blockViews = new Map();
const stretchViews = new Map();
// Requests run in order, so that a poll never returns the state from before an edit.
let pendingRequests = Promise.resolve();
let pendingEditCount = 0;
let pendingUploads = Promise.resolve();
let uploadCount = 0;

function showAlert(message) {
  const span = getElement("alert").firstChild;
  span.textContent = getElement("alert").hidden ? message : `${span.textContent}\n${message}`;
  getElement("alert").hidden = false;
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function setTexts(parent, tag, texts) {
  parent.replaceChildren(
    ...texts.map((textContent) => Object.assign(document.createElement(tag), { textContent })),
  );
}

// Moving an element would take the focus from it.
function setChildren(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

function setInput(input, value) {
  if (input !== document.activeElement && pendingEditCount === 0) input.value = value;
}

async function fetchState() {
  const response = await fetch("state").catch(() => null);
  const text = await response?.text().catch(() => null);
  if (!response?.ok || !text) return renderStatus({ is_disconnected: true });
  state = JSON.parse(text);
  for (const [index, line] of state.lines.entries()) {
    line.reference = { index, video: line.cells.video };
    for (const column in line.cells) line.cells[column] = unescapeCell(line.cells[column]);
  }
  renderPage();
}

const enqueueRequest = (send) => (pendingRequests = pendingRequests.then(send, send));

// `makeBody` runs when the request is sent, with the state that the previous edits left.
function sendEdit(path, makeBody = () => ({})) {
  pendingEditCount++;
  getElement("result").classList.add("outdated");
  return enqueueRequest(async () => {
    const request = { method: "PUT", body: JSON.stringify(makeBody()) };
    const response = await fetch(path, request).catch(() => null);
    if (!response?.ok) showAlert(`Not saved: ${(await response?.text()) ?? "no connection."}`);
    pendingEditCount--;
    await fetchState();
  });
}

const sendCells = (getLines, cells) =>
  sendEdit("cells", () => ({ lines: getLines().map((line) => line.reference), cells }));

function sendVideo(view, file, progress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `videos?${new URLSearchParams({ block: view.name, name: file.name })}`);
    request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / total);
    request.onloadend = () => {
      const cause = request.responseText || "the connection broke. Add it again.";
      if (request.status !== 200) showAlert(`${file.name} was not added: ${cause}`);
      resolve();
    };
    request.send(file);
  });
}

function uploadVideo(view, file) {
  if (file.size > Number(view.element.dataset.maxBytes)) {
    return showAlert(`${file.name} was not added: it is over the size limit.`);
  }
  const label = Object.assign(document.createElement("label"), { textContent: file.name });
  const progress = label.appendChild(Object.assign(document.createElement("progress"), { value: 0 }));
  view.element.querySelector(".uploads").append(label);
  view.element.querySelector(".name").disabled = true;
  uploadCount++;
  pendingUploads = pendingUploads.then(async () => {
    await enqueueRequest(() => {});
    await sendVideo(view, file, progress);
    await enqueueRequest(fetchState);
    if (view.draft && view.lines.length > 0) {
      const cells = { ...view.draft, farm: getElement("farm").querySelector("input").value };
      view.draft = null;
      await sendCells(() => view.lines, cells);
    }
    label.remove();
    uploadCount--;
    renderPage();
  });
}

function renameBlock(view, input) {
  const name = input.value.trim();
  if (name === "" || (blockViews.get(makeBlockKey(name)) ?? view) !== view) {
    input.value = view.name;
    return showAlert("Each block needs a name of its own.");
  }
  sendEdit("cells", () => {
    blockViews.delete(makeBlockKey(view.name));
    blockViews.set(makeBlockKey(name), Object.assign(view, { name }));
    return { lines: view.lines.map((line) => line.reference), cells: { block: name } };
  });
}

// `draft` holds the cells of a block that has no line in the sheet yet.
function createBlockView(name, draft) {
  const view = { name, draft, lines: [], element: cloneTemplate("block-template") };
  for (const input of queryInputs(view.element)) {
    const { column } = input.dataset;
    input.onchange = () => {
      if (column === "block") renameBlock(view, input);
      else if (view.draft) view.draft[column] = input.value;
      else sendCells(() => view.lines, { [column]: input.value });
    };
  }
  view.element.querySelector("[type=file]").onchange = ({ target }) => {
    for (const file of target.files) uploadVideo(view, file);
    target.value = "";
  };
  blockViews.set(makeBlockKey(name), view);
  return view;
}

function createStretchView(key) {
  const view = { element: cloneTemplate("stretch-template") };
  for (const input of queryInputs(view.element)) {
    input.onchange = () => sendCells(() => [view.line], { [input.dataset.column]: input.value });
  }
  view.element.querySelector(".remove").onclick = () => {
    if (!confirm(`Remove ${view.line.cells.video} from the survey? The video file is kept.`)) return;
    sendEdit("removal", () => view.line.reference);
  };
  stretchViews.set(key, view);
  return view;
}

function formatSheetError(message) {
  const text = message
    .replace(/has no block_length_m on any line.*/, "needs its area and row spacing, or the length of all rows")
    .replace(/\w+_\w+/g, (column) => COLUMN_LABELS[column] ?? column);
  return `${text[0].toUpperCase()}${text.slice(1)}.`;
}

const getErrors = (line) => state.errors.filter((e) => e.line === line.number).map((e) => e.message);

function markInvalid(input, messages) {
  const pattern = new RegExp(`\\b${input.dataset.column} (is|with)\\b|with ${input.dataset.column}`);
  input.classList.toggle("invalid", messages.some((message) => pattern.test(message)));
}

function renderStretch(line, key) {
  const view = stretchViews.get(key) ?? createStretchView(key);
  const { cells } = (view.line = line);
  const query = (selector) => view.element.querySelector(selector);
  const counted = state.result?.lines.find((l) => l.number === line.number && l.video === cells.video);
  for (const input of queryInputs(view.element)) {
    setInput(input, cells[input.dataset.column]);
    markInvalid(input, getErrors(line));
  }
  setText(query(".video"), cells.video.replace(/^videos\//, ""));
  setText(query(".count"), counted?.text ?? "");
  if (counted?.report) query(".count").href = `results/${counted.report}`;
  const messages = [...getErrors(line).map(formatSheetError), ...(counted?.warnings ?? [])];
  setText(query(".lost"), messages.join(" "));
  const position = cells.latitude && `${cells.latitude}, ${cells.longitude}`;
  setText(query("summary"), [cells.date, position, "More"].filter(Boolean).join(" · "));
  return view.element;
}

function renderBlock(view) {
  const query = (selector) => view.element.querySelector(selector);
  for (const column of BLOCK_COLUMNS) {
    const input = query(`[data-column=${column}]`);
    const cell = view.lines.map((line) => line.cells[column]).find(Boolean);
    setInput(input, view.draft?.[column] ?? cell ?? "");
    markInvalid(input, view.lines.flatMap(getErrors));
  }
  setInput(query(".name"), view.name);
  query(".name").disabled = query(".uploads").childElementCount > 0;
  query(".draft").hidden = !view.draft;
  const estimate = state.result?.blocks.find((b) => makeBlockKey(b.name) === makeBlockKey(view.name));
  setText(query(".estimate"), estimate?.text ?? "");
  setText(query(".advice"), estimate?.notes.join(" ") ?? "");
  // One video may have several stretches.
  const occurrences = new Map();
  const elements = view.lines.map((line) => {
    const { video } = line.cells;
    occurrences.set(video, (occurrences.get(video) ?? 0) + 1);
    return renderStretch(line, JSON.stringify([view.name, video, occurrences.get(video)]));
  });
  setChildren(query(".stretches"), elements);
}

function renderStatus({ is_disconnected, progress, error, errors = [] }) {
  let text = error ?? "";
  if (is_disconnected) text = "vinea cannot be reached. If it was restarted, open the new address that it printed.";
  else if (progress) text = progress.text;
  else if (errors.length > 0) text = "Counting waits for the fields that are marked below.";
  setText(getElement("status-text"), text);
  getElement("status").hidden = text === "";
  getElement("status").classList.toggle("failed", !progress);
  getElement("retry").hidden = !error || Boolean(progress) || errors.length > 0;
  getElement("progress").hidden = !progress;
  if (progress?.total > 0) getElement("progress").value = progress.done / progress.total;
  else getElement("progress").removeAttribute("value");
}

function renderResult({ result, is_current }) {
  getElement("result").hidden = getElement("adaptation").hidden = !result;
  if (!result) return;
  const isCurrent = is_current && pendingEditCount === 0;
  getElement("result").classList.toggle("outdated", !isCurrent);
  setText(getElement("result-kind"), isCurrent ? "Estimate for all blocks" : "The last estimate, before your changes");
  setText(document.querySelector(".answer"), result.value || "No estimate");
  setText(getElement("unit"), result.unit);
  setText(getElement("interval"), result.range && `95% interval: ${result.range} ${result.unit}`);
  setTexts(getElement("unit-yields"), "li", result.unit_yields);
  setTexts(getElement("notes"), "p", result.notes.concat(state.notice ?? []));
  getElement("geojson").hidden = !result.has_map;
  setText(getElement("adaptation-text"), state.adaptation);
  getElement("adapt").disabled = !isCurrent;
}

function renderPage() {
  for (const view of blockViews.values()) view.lines = [];
  for (const line of state.lines) {
    const { block } = line.cells;
    (blockViews.get(makeBlockKey(block)) ?? createBlockView(block, null)).lines.push(line);
  }
  for (const [key, view] of blockViews) {
    if (view.lines.length > 0 || view.draft) renderBlock(view);
    else blockViews.delete(key);
  }
  // A renamed block keeps its position.
  const shown = [...getElement("blocks").children];
  const elements = [...blockViews.values()].map((view) => view.element);
  const ordered = new Set([...shown.filter((element) => elements.includes(element)), ...elements]);
  setChildren(getElement("blocks"), [...ordered]);
  getElement("intro").hidden = state.lines.length > 0;
  const farm = state.lines.map((line) => line.cells.farm).find(Boolean);
  if (farm) setInput(getElement("farm").querySelector("input"), farm);
  renderStatus(state);
  renderResult(state);
}

getElement("farm").onchange = ({ target }) => sendCells(() => state.lines, { farm: target.value });
getElement("add-block").onsubmit = (event) => {
  event.preventDefault();
  const name = event.target[0].value.trim();
  if (name === "" || blockViews.has(makeBlockKey(name))) return showAlert("Each block needs a name of its own.");
  const view = createBlockView(name, {});
  event.target.reset();
  renderPage();
  view.element.querySelector(".fields input").focus();
};
getElement("adapt").onclick = () => sendEdit("adaptation");
getElement("retry").onclick = () => sendEdit("retry");
getElement("alert").lastChild.onclick = () => (getElement("alert").hidden = true);
addEventListener("beforeunload", (event) => uploadCount + pendingEditCount > 0 && event.preventDefault());

const pollState = () => enqueueRequest(fetchState).finally(() => setTimeout(pollState, POLL_INTERVAL_MS));
pollState();
