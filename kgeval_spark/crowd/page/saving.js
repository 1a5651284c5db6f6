// The answer file.
const COLUMNS = ["belief_id", "subject", "predicate", "object", "answer", "worker", "answered_at", "seconds"];
const FORMULA = /^(?:[=@\t\r\n]|[+-](?!\d+(?:\.\d+)?$))/;

function csvCell(value) {
  const text = FORMULA.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function answerText(work) {
  const rows = work.rows().map(({ id, terms, answer }) => {
    const given = answer ? [new Date(answer.at).toISOString(), answer.seconds.toFixed(1)] : ["", ""];
    return [id, ...terms, answer?.word ?? "", work.name, ...given];
  });
  // A graph with passages has two questions, and the answers to one must not pass for the other's.
  const asked = (row, i) => (sheet.hasEvidence ? [...row, i ? sheet.question : "question"] : row);
  return [COLUMNS, ...rows].map(asked).map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
}

// A name that loses more than its spaces gets a checksum, so that two people's files stay apart.
function fileStem({ batch, isForTies }, worker) {
  const words = worker.match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [];
  const safe = [...words.join("-")].slice(0, 40).join("");
  const checksum = [...worker].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 36 ** 4, 0);
  const mark = safe === worker.replaceAll(" ", "-") ? "" : checksum.toString(36);
  return [`answers-batch-${batch}`, isForTies && "ties", safe, mark].filter(Boolean).join("-");
}

// Each save has a name of its own, or the browser would choose another and an inbox might overwrite the first.
function numbered(stem, count) {
  return count > 1 ? `${stem}.${count}.csv` : `${stem}.csv`;
}

function download(text, name) {
  const blob = new Blob(["\ufeff", text], { type: "text/csv;charset=utf-8" });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 600_000); // a phone may ask first
}
