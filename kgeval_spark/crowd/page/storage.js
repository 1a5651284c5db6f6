// Values under one prefix of localStorage or sessionStorage. A copy in memory serves if the browser refuses.
// Each answer has its own key, so a write stays small and two tabs do not overwrite each other's work.
class KeyedStorage {
  #values = new Map();
  #area;
  #prefix;
  #onFailure;

  constructor(area, prefix, { onFailure = () => {}, onChange = () => {} } = {}) {
    this.#prefix = `${prefix}/`;
    this.#onFailure = onFailure;
    try {
      this.#area = window[area];
      for (const key of Object.keys(this.#area)) this.#take(key, this.#area.getItem(key));
      this.#area.setItem(prefix, "");
      this.#area.removeItem(prefix);
    } catch {
      onFailure();
    }
    addEventListener("storage", (event) => {
      if (event.storageArea !== this.#area) return;
      if (event.key === null) onFailure(); // cleared from outside
      else if (this.#take(event.key, event.newValue)) onChange();
    });
  }

  get(key) {
    return this.#values.get(key);
  }

  // Returns pairs of the rest of the key, and the value.
  under(prefix) {
    const found = [];
    for (const [key, value] of this.#values) if (value && key.startsWith(prefix)) found.push([key.slice(prefix.length), value]);
    return found;
  }

  // A value of undefined removes the key.
  set(key, value) {
    this.#values.set(key, value);
    try {
      if (value === undefined) this.#area.removeItem(this.#prefix + key);
      else this.#area.setItem(this.#prefix + key, JSON.stringify(value));
    } catch {
      this.#onFailure();
    }
  }

  #take(key, text) {
    if (!key.startsWith(this.#prefix)) return false;
    try {
      this.#values.set(key.slice(this.#prefix.length), JSON.parse(text) ?? undefined);
    } catch {
      // A damaged value counts as absent, and costs no other.
    }
    return true;
  }
}
