// Turns keys and taps into work.
const KEYS = { t: "true", f: "false", u: "unsure", z: "undo", arrowleft: "back", arrowright: "skip" };

const sheet = JSON.parse(byId("sheet").textContent);
let work = null;
let place = 0; // the work's `size` is the last screen

const storage = new KeyedStorage("localStorage", sheet.key, {
  onFailure: () => (byId("no-storage").hidden = false),
  onChange: () => work && draw(),
});
// All stores share the downloads folder.
const saves = new KeyedStorage("localStorage", "kgeval:saves");
// Only this tab remembers who is checking, so whoever opens the page next is asked.
const tab = new KeyedStorage("sessionStorage", `${sheet.key}/${location.pathname}`);
const clock = new Clock(bookTime);

function people() {
  return (storage.get("people") ?? []).map((name) => new Work(storage, name, sheet));
}

function draw() {
  const stem = fileStem(sheet, work.name);
  drawWork(sheet, work, place, numbered(stem, saves.get(stem)));
  if (byId("no-file").open) byId("file-text").value = answerText(work);
}

function bookTime() {
  const spent = clock.lap();
  if (work && place < work.size) work.addTime(place, spent);
}

function go(index, said = "") {
  bookTime();
  const wasListed = byId("siblings").contains(document.activeElement);
  const { size, tasks } = work;
  work.place = place = Math.max(0, Math.min(size, index));
  draw();
  scrollTo(0, 0);
  if (place === size) byId("end-title").focus();
  else if (wasListed) byId("siblings").querySelector("[aria-current]").focus({ preventScroll: true });
  const now = place < size ? `${place + 1} of ${size}. ${tasks[place].sentence}` : "";
  byId("spoken").textContent = `${said} ${now}`;
}

function answer(word) {
  bookTime();
  const isReview = work.answerAt(place);
  work.answer(place, word);
  foldInstructions(work);
  const next = work.unansweredFrom(place + 1);
  go(isReview && next === work.size ? place + 1 : next, `Marked ${word}.`);
}

// A page is not told whether a download succeeds, so it never claims that one has.
function save() {
  const stem = fileStem(sheet, work.name);
  saves.set(stem, (saves.get(stem) ?? 0) + 1);
  const name = numbered(stem, saves.get(stem));
  download((byId("file-text").value = answerText(work)), name);
  work.markSaved();
  draw();
  byId("spoken").textContent = `The download of ${name} has started.`;
}

function start(name) {
  const known = storage.get("people") ?? [];
  const same = known.find((other) => personKey(other) === personKey(name));
  if (!same) storage.set("people", [...known, name]);
  tab.set("name", same ?? name);
  document.activeElement?.blur();
  clock.lap();
  work = new Work(storage, sheet.worker || same || name, sheet);
  place = work.place;
  foldInstructions(work);
  go(place);
}

function askName() {
  bookTime();
  work = null;
  tab.set("name", undefined);
  const begun = people().filter((person) => person.tally().answered);
  drawWelcome(begun, start);
  foldInstructions(null);
  byId("spoken").textContent = "";
  byId("name").setCustomValidity("");
  byId("name").focus();
}

// A layout without Latin letters goes by the key's position, and so does a top row that needs Shift for digits.
function keyOf({ key, code }) {
  const [, letter, digit] = code.match(/^(?:Key([A-Z])|Digit(\d))$/) ?? [];
  return (digit ?? (letter && /^[^\0-\u024f]/.test(key) ? letter : key)).toLowerCase();
}

function onKey(event) {
  const typing = event.target.matches?.("input:not([type=checkbox]), textarea") || event.isComposing;
  if (!work || typing) return;
  if (event.repeat && event.key === "Enter") event.preventDefault(); // it would press a button again
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || !byId("use-keys").checked) return;
  const key = keyOf(event);
  if (/^\d$/.test(key) && work.size) {
    event.preventDefault();
    if (place === work.size) go(place - 1);
    byId("place").focus();
    byId("place").value = key;
    byId("place").setSelectionRange(1, 1);
  } else if (Object.hasOwn(KEYS, key) && !event.shiftKey) {
    event.preventDefault();
    byId(KEYS[key]).click();
  }
}

function onPlaceKey(event) {
  const key = keyOf(event);
  if (/^\d$/.test(key) && key !== event.key) {
    event.preventDefault();
    event.target.value += key;
  } else if (key === "enter" || key === "escape") {
    event.preventDefault();
    if (key === "escape") event.target.value = place + 1;
    event.target.blur();
  }
}

function listen() {
  // The second half of a double click would answer a belief that nobody has read.
  for (const word of WORDS) byId(word).onclick = (event) => void (event.detail < 2 && answer(word));
  byId("undo").onclick = () => go(work.undo(), "Undone.");
  byId("back").onclick = () => go(place - 1);
  byId("skip").onclick = () => go(place + 1);
  byId("resume").onclick = () => go(work.unansweredFrom(0));
  byId("save").onclick = byId("end-save").onclick = save;
  byId("switch")?.addEventListener("click", () => {
    if (!work.unsaved || confirm(`The answers of ${work.name} are not saved to a file yet. Switch anyway?`)) askName();
  });
  byId("siblings").onclick = (event) => {
    const button = event.target.closest("button");
    if (button) go(Number(button.value));
  };
  byId("place").onblur = ({ target }) => {
    const wanted = Math.min(work.size, Number.parseInt(target.value, 10) || place + 1) - 1;
    if (wanted === place) target.value = place + 1;
    else if (place < work.size) go(wanted);
  };
  // Leaving the field would jump first, and the click would then answer another belief.
  byId("answers").onpointerdown = () => void (byId("place").value = place + 1);
  byId("place").onfocus = ({ target }) => target.select();
  byId("place").onkeydown = onPlaceKey;
  byId("sign-in").onsubmit = (event) => {
    event.preventDefault();
    // Pasted names bring invisible marks. Persian and Indic names need their joiners.
    const visible = byId("name").value.normalize().replace(/\s+/g, " ").replace(/(?![\u200c\u200d])\p{C}/gu, "");
    const name = (byId("name").value = visible.replace(/ +/g, " ").trim());
    const isName = /[^\p{C}\s]/u.test(name) && personKey(name) !== "anonymous";
    byId("name").setCustomValidity(isName ? "" : "Please give a name that tells you from the other checkers.");
    if (byId("name").reportValidity()) start(name);
  };
  byId("name").oninput = ({ target }) => target.setCustomValidity("");
  byId("use-keys").onchange = ({ target }) => storage.set("keys", target.checked);
  byId("no-file").ontoggle = () => work && draw();
  addEventListener("keydown", onKey);
  // A button that kept the focus after a click would be pressed again by Space, which people use to scroll.
  addEventListener("click", (event) => void (event.detail && event.target.closest("button")?.blur()));
  addEventListener("beforeunload", (event) => {
    if (work?.unsaved) event.preventDefault();
  });
}

listen();
byId("use-keys").checked = storage.get("keys") ?? true;
byId("instructions").append(...withLinks(sheet.instructions));
byId("guidance").hidden = !sheet.instructions;
const checker = sheet.worker || tab.get("name");
if (checker) start(checker);
else askName();
