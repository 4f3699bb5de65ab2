// The one place that tells a stale answer from a current one.

/** Of several tasks, only the one that was begun last may show its outcome. */
export class Latest {
  #turn = 0;

  /** `work` is given a function that passes a value to `show` unless a later task has begun, and says which it was. */
  async run(work, show, fail) {
    const turn = ++this.#turn;
    const ifCurrent = (use) => (value) => {
      if (turn === this.#turn) use(value);
      return turn === this.#turn;
    };
    await work(ifCurrent(show)).catch(ifCurrent(fail));
  }

  /** Make whatever is under way stale. */
  drop() {
    this.#turn++;
  }
}
