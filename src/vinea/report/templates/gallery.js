"use strict";
// The editor of the corrections that count/manual_edits.cc reads. It fills the page's elements with
// the attributes data-count, data-density (each with a stretch's index, or empty for all),
// data-noun and data-changes. After an edit it shows data-stale, and hides data-unedited.
const FIRST_CARD_COUNT = 20;
const getElement = (id) => document.getElementById(id);
const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const sumNumbers = (numbers) => numbers.reduce((a, b) => a + b, 0);
const { format_version, stretches } = JSON.parse(getElement("check").dataset.state);
const isSurvey = getElement("check").dataset.command === "survey";
const viewer = getElement("viewer");
const filter = getElement("only");
// `vinea serve` has its reports under /TOKEN/results/. Null for any other page.
const serverPath = location.protocol.startsWith("http")
  ? (location.pathname.match(/^\/[0-9a-f]{32}\/(?=results\/)/)?.[0] ?? null)
  : null;

function createChild(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// A redundant write would make the browser lay out thousands of cards again.
function setProperty(object, property, value) {
  if (object[property] !== value) object[property] = value;
}

// The corrections.

const countMerged = ({ merged }) => sumNumbers(merged.map((group) => group.length - 1));
const countRemaining = ({ count, correction }) =>
  count - correction.struck.length - countMerged(correction);
const countEdited = (stretch) => countRemaining(stretch) + (stretch.correction.added ?? 0);
const findGroup = ({ id, stretch }) => stretch.correction.merged.find((ids) => ids.includes(id));

function describeRemoval(card) {
  if (card.stretch.correction.struck.includes(card.id)) return "Struck out";
  const firstId = findGroup(card)?.[0] ?? card.id;
  return firstId === card.id ? "" : `Same as ${firstId}`;
}

function restoreCard({ id, stretch: { correction } }) {
  correction.struck = correction.struck.filter((other) => other !== id);
  correction.merged = correction.merged
    .map((group) => group.filter((other) => other !== id))
    .filter((group) => group.length > 1);
}

function strikeCard(card) {
  restoreCard(card);
  card.stretch.correction.struck.push(card.id);
}

// A bunch cannot be in two videos.
const canMerge = (group) => group.length > 1 && group.every((c) => c.stretch === group[0].stretch);

function mergeCards(group) {
  if (!canMerge(group)) return;
  const { correction } = group[0].stretch;
  const ids = new Set(group.flatMap((card) => findGroup(card) ?? [card.id]));
  correction.struck = correction.struck.filter((id) => !ids.has(id));
  correction.merged = correction.merged.filter((other) => !ids.has(other[0]));
  correction.merged.push([...ids].sort((a, b) => a - b));
}

const getMarks = (stretch) => stretch.correction.marks ?? [];

function setMarks(stretch, marks) {
  const { correction } = stretch;
  correction.added = (correction.added ?? 0) + marks.length - getMarks(stretch).length;
  correction.marks = marks.length > 0 ? marks : undefined;
}

// Persistence: on the server if there is one, and else in localStorage until the file is saved.

const serializeEdit = (stretch) => JSON.stringify(stretch.correction);
const formatFile = (list) =>
  JSON.stringify({ format_version, corrections: list.map((s) => s.correction) }, null, 2);
const undoStack = [];
let savedText = formatFile(stretches);
let statusText = "";
let pendingUploads = Promise.resolve();
let hasUnstoredEdits = false;

function storeDrafts() {
  try {
    for (const stretch of stretches) {
      if (serializeEdit(stretch) === stretch.applied) localStorage.removeItem(stretch.draftKey);
      else localStorage.setItem(stretch.draftKey, serializeEdit(stretch));
    }
  } catch {
    hasUnstoredEdits = true;
  }
}

function loadDrafts() {
  try {
    for (const stretch of stretches) {
      stretch.correction = JSON.parse(localStorage.getItem(stretch.draftKey) ?? stretch.applied);
    }
  } catch {
    statusText = "This browser does not keep edits over a reload.";
  }
}

// Sends only the changed entries, so that two people can check different videos at once.
async function uploadEdits() {
  const changed = stretches.filter((stretch) => serializeEdit(stretch) !== stretch.stored);
  const texts = changed.map(serializeEdit);
  if (changed.length > 0) {
    const request = { method: "PUT", body: formatFile(changed) };
    const response = await fetch(`${serverPath}corrections`, request).catch(() => null);
    if (!response?.ok) return showStatus("Not saved: the server cannot be reached.");
  }
  changed.forEach((stretch, index) => (stretch.stored = texts[index]));
  hasUnstoredEdits = stretches.some((stretch) => serializeEdit(stretch) !== stretch.stored);
  if (!hasUnstoredEdits) showStatus("Saved.");
}

async function downloadEdits() {
  const { corrections } = await (await fetch(`${serverPath}corrections`)).json();
  for (const stretch of stretches) {
    const entry = corrections.find(({ result }) => result === stretch.correction.result);
    if (!entry) continue;
    stretch.correction = { ...entry, video: stretch.correction.video };
    stretch.stored = serializeEdit(stretch);
  }
}

function showStatus(text) {
  statusText = text;
  renderBar();
}

function storeEdits() {
  if (serverPath) {
    hasUnstoredEdits = true;
    statusText = "Saving…";
    pendingUploads = pendingUploads.then(uploadEdits);
  } else {
    storeDrafts();
    statusText = "";
  }
  renderPage();
}

function applyEdit(change) {
  const before = stretches.map(serializeEdit);
  change();
  for (const card of selection) card.checkbox.checked = false;
  selection.clear();
  const changes = stretches
    .map((stretch, index) => [stretch, before[index]])
    .filter(([stretch, text]) => serializeEdit(stretch) !== text);
  if (changes.length === 0) return renderPage();
  undoStack.push(changes);
  storeEdits();
}

function undoEdit() {
  if (undoStack.length === 0) return;
  for (const [stretch, text] of undoStack.pop()) stretch.correction = JSON.parse(text);
  storeEdits();
}

// The cards and the frames.

for (const [index, stretch] of stretches.entries()) {
  const element = document.querySelector(`[data-walk="${index}"]`);
  const frames = queryAll(".frame", element).map((button) => ({
    stretch,
    image: button.querySelector("img"),
    svg: button.querySelector("svg"),
    number: Number(button.dataset.number),
    time: button.dataset.time,
    boxes: JSON.parse(button.dataset.boxes).map(([id, x, y, width, height]) => ({
      id, x, y, width, height, centerX: x + width / 2, centerY: y + height / 2,
    })),
  }));
  for (const frame of frames) frame.image.parentElement.onclick = () => openViewer(frame, null);
  const applied = serializeEdit(stretch);
  // A draft belongs to one count with one set of applied corrections, whichever page shows it.
  const draftKey = `vinea ${JSON.stringify({ ...stretch.correction, video: undefined })}`;
  const input = element.querySelector("input");
  input.oninput = () => {
    if (!input.validity.valid) return;
    applyEdit(() => (stretch.correction.added = input.value === "" ? null : input.valueAsNumber));
  };
  input.onblur = () => (input.value = stretch.correction.added ?? "");
  Object.assign(stretch, { index, element, input, frames, applied, draftKey, cards: new Map() });
}

const selection = new Set();
const cards = queryAll("#check figure").map((figure) => {
  const stretch = stretches[figure.dataset.stretch];
  const id = Number(figure.dataset.id);
  if (isSurvey) createChild(figure, "div", { className: "label", textContent: stretch.label });
  const checkbox = createChild(createChild(figure, "label"), "input", {
    type: "checkbox",
    ariaLabel: `Select bunch ${id}`,
    tabIndex: -1,
  });
  const mark = createChild(figure, "div", { className: "mark" });
  const card = { figure, stretch, id, checkbox, mark, button: figure.querySelector("button") };
  stretch.cards.set(id, card);
  card.button.onclick = () => openCard(card);
  checkbox.onchange = () => {
    card.button.focus();
    selectCard(card, checkbox.checked);
  };
  return card;
});
for (const dot of queryAll("[data-dot]")) {
  const card = stretches[0].cards.get(Number(dot.dataset.dot));
  card.dot = dot;
  dot.onclick = () => openCard(card);
}
// In the order of the page.
let shownCards = cards;

function selectCard(card, isSelected) {
  card.checkbox.checked = isSelected;
  selection[isSelected ? "add" : "delete"](card);
  renderBar();
}

function arrangeCards() {
  const isShown = (stretch) => !filter?.value || Number(filter.value) === stretch.index;
  shownCards = cards.filter((card) => isShown(card.stretch));
  if (getElement("order").value === "film") {
    shownCards.sort((a, b) => a.stretch.index - b.stretch.index || a.id - b.id);
  }
  for (const card of selection) selectCard(card, isShown(card.stretch));
  for (const stretch of stretches) stretch.element.hidden = !isShown(stretch);
  const figures = shownCards.map((card) => card.figure);
  getElement("first").replaceChildren(...figures.splice(0, FIRST_CARD_COUNT));
  const rest = getElement("rest");
  if (!rest) return;
  rest.querySelector(".gallery").replaceChildren(...figures);
  rest.querySelector("summary span").textContent = figures.length;
  rest.hidden = figures.length === 0;
}

// Predicts where the marks of the adjacent frames are in `frame`, from the nearest box that both
// frames show. Frames overlap, so a bunch could otherwise be marked twice.
function projectNeighborMarks(frame) {
  const { frames } = frame.stretch;
  const index = frames.indexOf(frame);
  return getMarks(frame.stretch).flatMap(([number, x, y]) => {
    const source = frames.slice(Math.max(index - 2, 0), index + 3).find((f) => f.number === number);
    if (!source || source === frame) return [];
    const getDistance = (box) => Math.hypot(box.centerX - x, box.centerY - y);
    for (const from of source.boxes.toSorted((a, b) => getDistance(a) - getDistance(b))) {
      const to = from.id > 0 && frame.boxes.find((box) => box.id === from.id);
      if (to) return [[x + to.centerX - from.centerX, y + to.centerY - from.centerY]];
    }
    return [];
  });
}

// The markup has only numbers and fixed class names.
function drawFrame(frame, svg, currentCard) {
  const { stretch } = frame;
  const { width, height } = frame.svg.viewBox.baseVal;
  const drawCircle = ([x, y], attributes) =>
    `<circle cx="${x}" cy="${y}" r="${Math.max(width, height) / 36}" ${attributes}/>`;
  const drawBox = (box) => {
    const removal = box.id > 0 && describeRemoval({ id: box.id, stretch });
    const classes = [box.id === 0 ? "uncounted" : removal ? "removed" : ""];
    if (box.id === currentCard?.id) classes.push("current");
    return `<rect x="${box.x}" y="${box.y}" width="${box.width}" height="${box.height}"
      class="${classes.join(" ")}" data-box="${box.id}"/>`;
  };
  const markup = [
    ...frame.boxes.map(drawBox),
    ...projectNeighborMarks(frame).map((point) => drawCircle(point, 'class="neighbor"')),
    ...getMarks(stretch).map(([number, ...point], index) =>
      number === frame.number ? drawCircle(point, `class="missed" data-mark="${index}"`) : "",
    ),
  ].join("");
  if (svg.drawnMarkup !== markup) svg.innerHTML = svg.drawnMarkup = markup;
}

// The viewer shows one bunch in its frame, or, without a card, a frame in which to mark bunches.

let view = null;

function openViewer(frame, card) {
  view = { frame, card };
  const image = frame?.image ?? card.figure.querySelector("img");
  const { width, height } = frame?.svg.viewBox.baseVal ?? { width: 4, height: 5 };
  viewer.style.setProperty("--aspect", width / height);
  viewer.querySelector(".frame").hidden = !image;
  if (image) Object.assign(viewer.querySelector("img"), { src: image.src, alt: image.alt });
  viewer.querySelector("svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
  viewer.querySelector("svg").toggleAttribute("hidden", !frame);
  if (!viewer.open) viewer.showModal();
  renderViewer();
}

// Chooses the frame in which the bunch is nearest to the center.
function openCard(card) {
  let best = { frame: null, distance: Infinity };
  for (const frame of card.stretch.frames) {
    const box = frame.boxes.find(({ id }) => id === card.id);
    if (!box) continue;
    const { width, height } = frame.svg.viewBox.baseVal;
    const distance = Math.hypot(box.centerX / width - 0.5, box.centerY / height - 0.5);
    if (distance < best.distance) best = { frame, distance };
  }
  openViewer(best.frame, card);
}

function getAdjacent(step) {
  const list = view.card ? shownCards : view.frame.stretch.frames;
  return list[list.indexOf(view.card ?? view.frame) + step];
}

function stepViewer(step) {
  const adjacent = getAdjacent(step);
  if (adjacent && view.card) openCard(adjacent);
  else if (adjacent) openViewer(adjacent, null);
}

function renderViewer() {
  const { frame, card } = view;
  const { stretch } = card ?? frame;
  const removal = card ? describeRemoval(card) : "";
  const title = card
    ? `Bunch ${card.id}`
    : `Frame ${stretch.frames.indexOf(frame) + 1} of ${stretch.frames.length}`;
  getElement("viewer-title").textContent = [title, frame?.time, stretch.label]
    .filter(Boolean)
    .join(" · ");
  getElement("viewer-hint").textContent = card
    ? removal || (frame ? "It has the yellow box." : "This page has no frame of it.")
    : `Tap a bunch without a box to mark it, or a mark to remove it. A dashed ring is marked in ` +
      `another frame. Missed so far: ${stretch.correction.added ?? 0}.`;
  getElement("toggle").textContent = removal ? "Restore" : "Strike";
  getElement("toggle").hidden = !card;
  getElement("previous").style.opacity = getAdjacent(-1) ? 1 : 0.3;
  getElement("next").style.opacity = getAdjacent(1) ? 1 : 0.3;
  if (frame) drawFrame(frame, viewer.querySelector("svg"), card);
}

// A missed bunch may overlap a box, so in a frame of the strip every tap marks.
viewer.querySelector("svg").onclick = ({ target, currentTarget, clientX, clientY }) => {
  const { frame, card } = view;
  const { stretch } = frame;
  if (card) {
    const tapped = stretch.cards.get(Number(target.dataset.box));
    return tapped && openViewer(frame, tapped);
  }
  const point = new DOMPoint(clientX, clientY).matrixTransform(currentTarget.getScreenCTM().inverse());
  const mark = [frame.number, ...[point.x, point.y].map((value) => Math.max(Math.round(value), 0))];
  const marks = getMarks(stretch);
  const index = target.dataset.mark;
  applyEdit(() => setMarks(stretch, index ? marks.toSpliced(index, 1) : [...marks, mark]));
};

// Rendering.

function renderBar() {
  const isSelecting = selection.size > 0;
  getElement("bar").classList.toggle("selecting", isSelecting);
  getElement("selection").hidden = !isSelecting;
  getElement("file").hidden = isSelecting;
  getElement("merge").disabled = !canMerge([...selection]);
  getElement("restore").disabled = ![...selection].some(describeRemoval);
  getElement("undo").disabled = undoStack.length === 0;
  const isUnsaved = !serverPath && formatFile(stretches) !== savedText;
  getElement("hint").textContent = isSelecting
    ? `${selection.size} ticked`
    : statusText || (isUnsaved ? "Not saved to a file yet." : "");
}

function renderTotals() {
  const sumEdits = (count) => sumNumbers(stretches.map((stretch) => count(stretch.correction)));
  const total = sumNumbers(stretches.map(countEdited));
  const changes = [
    [sumEdits(({ struck }) => struck.length), "struck out"],
    [sumEdits(countMerged), "merged"],
    [sumEdits(({ added }) => added ?? 0), "added"],
  ].flatMap(([count, verb]) => (count > 0 ? [`${count} ${verb}`] : []));
  const rawCount = sumNumbers(stretches.map((stretch) => stretch.count));
  const isStale = stretches.some((stretch) => serializeEdit(stretch) !== stretch.applied);
  for (const element of queryAll("[data-count]")) {
    const stretch = stretches[element.dataset.count];
    element.textContent = stretch ? countEdited(stretch) : total;
  }
  for (const element of queryAll("[data-density]")) {
    const stretch = stretches[element.dataset.density];
    element.textContent = (countEdited(stretch) / stretch.length_m).toFixed(1);
  }
  for (const element of queryAll("[data-noun]")) element.textContent = total === 1 ? "bunch" : "bunches";
  for (const element of queryAll("[data-changes]")) {
    element.hidden = changes.length === 0;
    element.textContent = `Corrections to vinea's count of ${rawCount}: ${changes.join(", ")}.`;
  }
  for (const element of queryAll("[data-stale]")) element.hidden = !isStale;
  for (const element of queryAll("[data-unedited]")) element.hidden = isStale;
  dispatchEvent(new CustomEvent("corrected", { detail: { isStale } }));
}

function renderPage() {
  for (const card of cards) {
    const removal = describeRemoval(card);
    if (card.mark.textContent === removal) continue;
    card.mark.textContent = removal;
    for (const element of [card.figure, card.dot]) element?.classList.toggle("removed", removal !== "");
  }
  for (const stretch of stretches) {
    for (const frame of stretch.frames) drawFrame(frame, frame.svg);
    setProperty(stretch.input, "min", String(getMarks(stretch).length));
    setProperty(stretch.input, "required", getMarks(stretch).length > 0);
    setProperty(stretch.input, "value", String(stretch.correction.added ?? ""));
  }
  if (viewer.open) renderViewer();
  renderTotals();
  renderBar();
}

// Commands.

const getFocusedCard = () => cards.find((card) => card.button === document.activeElement);

// The bunch in the viewer, or else the selection, or else the focused card.
function getTargetCards() {
  if (viewer.open) return view.card ? [view.card] : [];
  return selection.size > 0 ? [...selection] : [getFocusedCard()].filter(Boolean);
}

function focusCard(card) {
  if (!card) return;
  card.figure.closest("details")?.setAttribute("open", "");
  card.button.focus();
}

function moveFocus(columnStep, rowStep) {
  if (viewer.open) return columnStep !== 0 && stepViewer(columnStep);
  const columnCount = getComputedStyle(getElement("first")).gridTemplateColumns.split(" ").length;
  const index = shownCards.indexOf(getFocusedCard());
  focusCard(shownCards[index < 0 ? 0 : index + columnStep + rowStep * columnCount]);
}

function saveFile() {
  savedText = formatFile(stretches);
  hasUnstoredEdits = false;
  const href = URL.createObjectURL(new Blob([savedText, "\n"], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "corrections.json" }).click();
  showStatus("Saved. Run vinea again with --corrections.");
}

const commands = {
  strike: () => applyEdit(() => getTargetCards().forEach(strikeCard)),
  restore: () => applyEdit(() => getTargetCards().forEach(restoreCard)),
  merge: () => canMerge(getTargetCards()) && applyEdit(() => mergeCards(getTargetCards())),
  toggle: () => commands[describeRemoval(view.card) ? "restore" : "strike"](),
  clear: () => selection.forEach((card) => selectCard(card, false)),
  undo: undoEdit,
  save: saveFile,
  previous: () => stepViewer(-1),
  next: () => stepViewer(1),
  close: () => viewer.close(),
};
for (const [id, command] of Object.entries(commands)) getElement(id).onclick = command;

function handleKey(event) {
  const key = event.key.toLowerCase();
  if (event.target.matches("select, input[type=number]") || event.altKey) return;
  if ((event.ctrlKey || event.metaKey) && key !== "z") return;
  const card = getFocusedCard();
  const command = {
    x: commands.strike,
    delete: commands.strike,
    m: commands.merge,
    r: commands.restore,
    z: commands.undo,
    escape: !viewer.open && commands.clear,
    " ": card && (() => selectCard(card, !selection.has(card))),
    arrowleft: () => moveFocus(-1, 0),
    arrowright: () => moveFocus(1, 0),
    arrowup: card && (() => moveFocus(0, -1)),
    arrowdown: card && (() => moveFocus(0, 1)),
  }[key];
  if (!command) return;
  event.preventDefault();
  command();
}

async function startEditor() {
  if (serverPath) {
    await downloadEdits();
    getElement("save").hidden = true;
    Object.assign(getElement("done"), { hidden: false, href: serverPath });
    getElement("done").onclick = async (event) => {
      event.preventDefault();
      await (pendingUploads = pendingUploads.then(() => hasUnstoredEdits && uploadEdits()));
      location.assign(serverPath);
    };
  } else {
    loadDrafts();
    addEventListener("storage", () => (loadDrafts(), renderPage()));
  }
  addEventListener("keydown", handleKey);
  // Firefox clicks a button when Space is released, even if the key press was canceled.
  addEventListener("keyup", (event) => event.key === " " && getFocusedCard() && event.preventDefault());
  addEventListener("beforeunload", (event) => hasUnstoredEdits && event.preventDefault());
  addEventListener("beforeprint", () => queryAll("details").forEach((d) => (d.open = true)));
  for (const select of [getElement("order"), filter]) select?.addEventListener("change", arrangeCards);
  for (const element of queryAll(".tools")) element.hidden = false;
  renderPage();
}
addEventListener("DOMContentLoaded", startEditor);
