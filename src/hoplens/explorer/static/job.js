// Long work in Python, with a progress bar and a button that cancels it.

import { post } from "./api.js";
import { html } from "./dom.js";
import { Latest } from "./latest.js";

export class Job {
  #latest = new Latest();
  #bar = html("progress", { "aria-label": "Progress" });
  #label = html("span");
  #error = html("p", { class: "fault", role: "alert" });
  #busy;
  request = null;

  /** It shows itself in `box`. */
  constructor(box, onCancel = () => {}) {
    const cancel = () => {
      this.cancel();
      onCancel();
    };
    this.#busy = html("div", { class: "busy", hidden: "" }, this.#label, this.#bar, html("button", { type: "button", onclick: cancel }, "Stop"));
    box.append(this.#busy, this.#error);
  }

  /** `done` gets the result, and `soFar` what there is before. Neither is called once another job has taken its place. */
  run(label, request, done, soFar = () => {}) {
    if (JSON.stringify(request) !== JSON.stringify(this.request)) this.cancel();
    this.request = request;
    this.#label.textContent = label;
    this.#show({ share: 0 });
    const poll = async (tell) => {
      let status;
      do status = await post("job", { job: request });
      while (tell(status) && !status.result);
    };
    const show = (status) => {
      this.#show(status);
      if (status.result) done(status.result);
      else soFar(status.so_far);
    };
    this.#latest.run(poll, show, (error) => this.#show({ error: error.message }));
  }

  #show({ share, error = "" }) {
    this.#busy.hidden = share === undefined;
    this.#error.textContent = error;
    if (share) this.#bar.value = share;
    else this.#bar.removeAttribute("value");
  }

  cancel() {
    this.#latest.drop();
    if (this.request) post("cancel", { job: this.request }).catch(() => {});
    this.request = null;
    this.#show({});
  }
}
