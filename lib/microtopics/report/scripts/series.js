// Posts over time, in bins of `step` days. A bin belongs to a period if its last day does.

import { clamp } from "./numbers.js";

export class Series {
  #runs;
  #sums;

  constructor({ start, step, runs }) {
    Object.assign(this, { start, step });
    this.#runs = runs;
  }

  total({ first, last }) {
    return this.#running[this.#binsBefore(last + 1)] - this.#running[this.#binsBefore(first)];
  }

  // The busiest bin, as a period with its `posts`.
  peak({ first, last }) {
    let best = { posts: 0 };
    for (let bin = this.#binsBefore(first); bin < this.#binsBefore(last + 1); bin++) {
      const posts = this.#running[bin + 1] - this.#running[bin];
      const day = this.start + bin * this.step;
      if (posts > best.posts) best = { first: day, last: day + this.step - 1, posts };
    }
    return best;
  }

  #binsBefore(day) {
    return clamp(Math.floor((day - this.start) / this.step), 0, this.#running.length - 1);
  }

  // The posts before each bin. A negative run is that many empty bins.
  get #running() {
    if (this.#sums) return this.#sums;
    const sums = [0];
    for (const run of this.#runs) {
      if (run > 0) sums.push(sums.at(-1) + run);
      for (let empty = run; empty < 0; empty++) sums.push(sums.at(-1));
    }
    return (this.#sums = sums);
  }
}
