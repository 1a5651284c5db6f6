const UNDO_DEPTH = 100;
const WITHDRAWN = "withdrawn";

const personKey = (name) => name.toLowerCase();

// One person's work on the sheet. Answers are kept by belief, so they outlast the sheet that they were given on.
// An answer is {word, at, seconds, audit, saved, everSaved}.
class Work {
  #storage;
  #sheet;
  #person;

  constructor(storage, name, sheet) {
    this.#storage = storage;
    this.#sheet = sheet;
    this.#person = personKey(name);
    this.name = name;
    this.tasks = sheet.tasks.filter((task) => !task.judgedBy.some((other) => personKey(other) === this.#person));
    this.size = this.tasks.length;
    this.indexOf = new Map(this.tasks.map((task, index) => [task.id, index]));
  }

  get unsaved() {
    return this.rows().some(({ answer }) => answer && !answer.saved);
  }

  get place() {
    return this.indexOf.get(this.#get(`place/${this.#sheet.audit}`)) ?? this.unansweredFrom(0);
  }

  set place(index) {
    this.#set(`place/${this.#sheet.audit}`, this.tasks[index]?.id);
  }

  get lastChange() {
    return this.#get("undo")?.findLast(({ id }) => this.indexOf.has(id) && this.#stored(this.indexOf.get(id)));
  }

  answerAt(index) {
    const answer = this.#stored(index);
    return answer?.word === WITHDRAWN ? undefined : answer;
  }

  addTime(index, milliseconds) {
    const key = `time/${this.tasks[index].id}`;
    this.#set(key, (this.#get(key) ?? 0) + Math.round(milliseconds));
  }

  answer(index, word) {
    const { id } = this.tasks[index];
    const earlier = (this.#get("undo") ?? []).filter((change) => change.id !== id || this.#stored(index));
    const change = { id, word, before: this.answerAt(index)?.word };
    this.#put(index, word);
    this.#set("undo", [...earlier, change].slice(-UNDO_DEPTH));
  }

  undo() {
    const change = this.lastChange;
    const index = this.indexOf.get(change.id);
    this.#set("undo", this.#get("undo").filter((other) => other !== change));
    // An answer that has gone out in a file can only be taken back by another file.
    if (change.before || this.#stored(index).everSaved) this.#put(index, change.before ?? WITHDRAWN);
    else this.#set(`answer/${change.id}`, undefined);
    return index;
  }

  // What a file holds: this sheet, and the answers that the store lacks on beliefs which have left it since.
  rows() {
    const own = this.tasks.map(({ id, terms }, index) => ({ id, terms, answer: this.#stored(index) }));
    const others = this.#storage
      .under(`${this.#key("answer")}/`)
      .filter(([id, { audit, at }]) => audit === this.#sheet.audit && !this.indexOf.has(id) && at > this.#receivedAt(id));
    return [...own, ...others.map(([id, answer]) => ({ id, terms: ["", "", ""], answer }))];
  }

  markSaved() {
    for (const { id, answer } of this.rows()) {
      if (answer && !answer.saved) this.#set(`answer/${id}`, { ...answer, saved: true, everSaved: true });
    }
  }

  // Returns `size` if there is none.
  unansweredFrom(start) {
    let index = start;
    while (index < this.size && this.answerAt(index)) index++;
    return index;
  }

  tally() {
    const counts = { true: 0, false: 0, unsure: 0 };
    for (let index = 0; index < this.size; index++) {
      const answer = this.answerAt(index);
      if (answer) counts[answer.word]++;
    }
    return { ...counts, answered: counts.true + counts.false + counts.unsure };
  }

  // An answer that the store has had, and asks for again, is no answer to this sheet.
  #stored(index) {
    const task = this.tasks[index];
    const answer = task && this.#get(`answer/${task.id}`);
    return answer && answer.at > this.#receivedAt(task.id) ? answer : undefined;
  }

  #receivedAt(id) {
    const received = this.#sheet.received[id] ?? [];
    return Math.max(0, ...received.filter(([name]) => personKey(name) === this.#person).map(([, at]) => at));
  }

  // The store keeps the latest word, so each change is later than the last, whatever the clock does.
  #put(index, word) {
    const task = this.tasks[index];
    const last = this.#get(`answer/${task.id}`);
    const at = Math.max(Date.now(), (last?.at ?? 0) + 1, this.#receivedAt(task.id) + 1);
    const seconds = (this.#get(`time/${task.id}`) ?? 0) / 1000;
    const { everSaved } = this.#stored(index) ?? {};
    this.#set(`answer/${task.id}`, { word, at, seconds, audit: this.#sheet.audit, everSaved });
  }

  #key(key) {
    return `${encodeURIComponent(this.#person)}/${key}`;
  }

  #get(key) {
    return this.#storage.get(this.#key(key));
  }

  #set(key, value) {
    this.#storage.set(this.#key(key), value);
  }
}
