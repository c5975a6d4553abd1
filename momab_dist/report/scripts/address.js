// The reader's choices live in the address's fragment, so Back, a reload and a link all keep them.

const address = {
  listeners: [],

  get(name) {
    return new URLSearchParams(location.hash.slice(1)).get(name) ?? "";
  },

  // An empty value removes its name. With `replace`, Back skips the state that was there.
  set(changes, replace = false) {
    const state = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(changes)) {
      if (value) state.set(name, value);
      else state.delete(name);
    }
    if (String(state) === location.hash.slice(1)) return;
    history[replace ? "replaceState" : "pushState"](null, "", `#${state}`);
    this.changed();
  },

  // Calls `show` now, and whenever the value of one of `names` changes.
  watch(names, show) {
    let last;
    const listener = () => {
      const now = JSON.stringify(names.map((name) => this.get(name)));
      if (now !== last) show();
      last = now;
    };
    this.listeners.push(listener);
    listener();
  },

  changed() {
    this.listeners.forEach((listener) => listener());
  },
};

addEventListener("hashchange", () => address.changed());
