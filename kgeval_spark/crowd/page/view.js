// Draws the page. Text only ever goes into text nodes.
const WORDS = ["true", "false", "unsure"];
const SIBLINGS_SHOWN = 7;
const LONG_SENTENCE = 180;

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const cut = (text, length) => (text.length > length ? `${[...text].slice(0, length).join("")}…` : text);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function linked(text) {
  if (!/^https?:\/\/[^\s/]\S*$/i.test(text)) return text;
  return element("a", { href: text, target: "_blank", rel: "noopener noreferrer" }, text);
}

// An address in prose ends before its sentence's punctuation, but keeps brackets of its own.
function withLinks(prose) {
  const parts = prose.split(/(https?:\/\/(?:[^\s<>"()]|\([^\s<>"()]*\))+)/i);
  return parts.flatMap((part, i) => {
    const address = part.replace(/[.,;:!?']+$/, "");
    return i % 2 ? [linked(address), part.slice(address.length)] : part;
  });
}

// Sets the subject and object off from the words between them, in whichever order a template has them.
function withEnds({ sentence, ends: [subject, object] }) {
  const orders = [[subject, object], [object, subject]];
  for (const [first, last] of orders) {
    const start = sentence.indexOf(first);
    const end = sentence.lastIndexOf(last);
    if (start < 0 || end < start + first.length) continue;
    const strong = (text) => element("bdi", { className: text.length > LONG_SENTENCE ? "" : "end" }, text);
    const between = sentence.slice(start + first.length, end);
    return [sentence.slice(0, start), strong(first), between, strong(last), sentence.slice(end + last.length)];
  }
  return [sentence];
}

function entry(label, values) {
  const row = element("div", {}, element("dt", {}, label));
  for (const value of values) row.append(element("dd", {}, value));
  return row;
}

function drawBelief(sheet, work, index) {
  const task = work.tasks[index];
  const sentence = byId("sentence");
  sentence.replaceChildren(...withEnds(task));
  sentence.classList.toggle("long", task.sentence.length > LONG_SENTENCE);
  drawEvidence(sheet, task);
  byId("place").value = index + 1;
  byId("size").textContent = number(work.size);
  const query = task.sentence.replace(/[“”]| \|(?= )/g, "").slice(0, 200);
  byId("search").href = `https://duckduckgo.com/?${new URLSearchParams({ q: query })}`;

  const extras = sheet.columns.map((column, i) => {
    const values = task.shown[i].filter(Boolean).map((value) => element("bdi", {}, ...valueNodes(value)));
    return entry(column, values.length ? values : [element("span", { className: "quiet" }, "none")]);
  });
  byId("shown").replaceChildren(...extras);
  byId("shown").hidden = !extras.length;

  const terms = ["Subject", "Predicate", "Object"].map((part, i) => {
    const exact = element("code", {}, linked(task.terms[i]));
    return entry(part, task.names[i] ? [element("bdi", {}, task.names[i]), exact] : [exact]);
  });
  byId("terms").replaceChildren(...terms);
}

function valueNodes(value) {
  const whole = linked(value);
  return whole === value ? withLinks(value) : [whole];
}

function drawSubject(work, index) {
  const { tasks } = work;
  const same = (other) => tasks[other]?.terms[0] === tasks[index].terms[0];
  let [first, last] = [index, index];
  while (same(first - 1)) first--;
  while (same(last + 1)) last++;
  byId("subject").hidden = first === last;
  const name = element("bdi", {}, cut(tasks[index].ends[0], 60));
  byId("subject-title").replaceChildren(`${number(index - first + 1)} of ${number(last - first + 1)} about `, name);

  const from = Math.max(first, Math.min(index - (SIBLINGS_SHOWN >> 1), last + 1 - SIBLINGS_SHOWN));
  const items = tasks.slice(from, Math.min(last + 1, from + SIBLINGS_SHOWN)).map((task, i) => {
    const word = work.answerAt(from + i)?.word;
    const text = element("span", {}, cut(task.sentence, 110));
    const button = element("button", { value: from + i }, text);
    if (word) button.append(" ", element("span", { className: `mark ${word}` }, word));
    if (from + i === index) button.setAttribute("aria-current", "true");
    return element("li", {}, button);
  });
  byId("siblings").replaceChildren(...items);
}

// `fileName` is false unless all is saved.
function drawEnd(work, tally, unsaved, fileName) {
  const left = work.size - tally.answered;
  const done = work.size ? "All answered. Thank you!" : "You have judged these already. Please pass them to somebody else.";
  byId("end-title").textContent = left ? `${number(left)} left to answer` : done;
  const counts = WORDS.map((word) => element("span", { className: `mark ${word}` }, `${number(tally[word])} ${word}`));
  byId("tally").replaceChildren(...counts.flatMap((count) => [count, " "]));
  byId("tally").hidden = !work.size;
  const saved = ["Look for ", element("code", {}, fileName), " in your downloads, and send it back."];
  const toSave = left ? "You can save now and finish later." : "One step is left: save your answers, and send the file back.";
  byId("end-advice").replaceChildren(...(fileName ? saved : work.size || unsaved ? [toSave] : []));
  byId("resume").hidden = !left;
  byId("end-save").classList.toggle("primary", !left);
}

// On a narrow screen the instructions stand above the belief, so they make way once work has begun.
function foldInstructions(work) {
  if (matchMedia("(max-width: 56rem)").matches) {
    byId("guidance").open = !work || !(work.tally().answered || matchMedia("(max-height: 34rem)").matches);
  }
}

function drawPanels(shown) {
  for (const id of ["welcome", "belief", "end"]) byId(id).hidden = id !== shown;
  for (const node of document.querySelectorAll(".working")) node.hidden = shown === "welcome";
  if (shown !== "belief") byId("subject").hidden = true;
}

function drawWelcome(people, onChoice) {
  drawPanels("welcome");
  const buttons = people.map(({ name }) =>
    element("button", { onclick: () => onChoice(name) }, "Continue as ", element("bdi", {}, name)),
  );
  byId("people").replaceChildren(...buttons);
  byId("people").hidden = !buttons.length;
  byId("name").value = "";
}

function drawWork(sheet, work, index, fileName) {
  const atEnd = index === work.size;
  const [tally, unsaved] = [work.tally(), work.unsaved];
  const isSaved = !unsaved && work.rows().some(({ answer }) => answer);
  drawPanels(atEnd ? "end" : "belief");
  if (atEnd) drawEnd(work, tally, unsaved, isSaved && fileName);
  else {
    drawBelief(sheet, work, index);
    drawSubject(work, index);
  }

  byId("worker").textContent = work.name;
  byId("count").textContent = `${number(tally.answered)} of ${number(work.size)} answered`;
  byId("saved").textContent = unsaved ? "Not saved yet" : isSaved ? "Download started" : "";
  byId("saved").className = unsaved ? "pending" : "quiet";
  byId("no-file").hidden = !isSaved;
  Object.assign(byId("progress"), { max: work.size || 1, value: tally.answered });

  const given = work.answerAt(index)?.word;
  for (const word of WORDS) {
    byId(word).setAttribute("aria-pressed", word === given);
    byId(word).disabled = atEnd;
  }
  byId("back").disabled = index === 0;
  byId("skip").disabled = atEnd;
  byId("skip-label").textContent = given ? "Next" : "Skip";
  byId("undo").disabled = !work.lastChange;
  byId("undo-label").textContent = work.lastChange ? `Undo ${work.lastChange.word}` : "Undo";
}
