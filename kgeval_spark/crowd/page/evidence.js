// Draws a belief's passages. Each comes as pieces of text, with the term that a piece mentions.
function quoted(pieces) {
  const nodes = pieces.map(([text, term]) => (term === null ? text : element("mark", { className: ["subject", "object"][term] }, text)));
  return element("blockquote", { dir: "auto" }, ...nodes);
}

let evidenceOf = null;

function drawEvidence(sheet, task) {
  if (!sheet.hasEvidence || evidenceOf === task) return; // a redraw must not fold what someone is reading
  evidenceOf = task;
  const none = element("p", { className: "quiet" }, "No passage came with this belief.");
  byId("evidence").hidden = false;
  byId("excerpts").replaceChildren(...(task.excerpts.length ? task.excerpts.map(quoted) : [none]));
  byId("passages").replaceChildren(...task.passages.map(quoted), element("p", { className: "quiet" }, task.leftOut));
  const count = task.passages.length;
  byId("whole-title").textContent = count > 1 ? `Show ${number(count)} passages in full` : "Show the whole passage";
  Object.assign(byId("whole"), { hidden: !count, open: false });
  byId("links").replaceChildren(...task.links.map((link) => element("p", {}, "Source: ", linked(link))));
}
