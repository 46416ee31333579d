import { html } from "lit";
import { until } from "lit/directives/until.js";

/** What the promise gives, or its error. */
export function awaited(content: Promise<unknown>) {
  return until(
    content.catch(({ message }) => html`<p class="note bad">${message}</p>`),
    "",
  );
}
