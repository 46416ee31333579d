import { html, nothing } from "lit";
import { progress } from "../components/progress.ts";
import { verdict } from "../components/verdict.ts";
import type { Page } from "./page.ts";

/** Always in view: the last error, the check's verdict, and the work in hand. */
export function status({ session: { jobs, history } }: Page) {
  const job = jobs.foremost;
  const error = () => html`
    <div class="error row">
      <p class="grow" role="alert">${jobs.error}</p>
      <button @click=${() => jobs.dismissError()}>Dismiss</button>
    </div>`;
  return html`
    <footer>
      ${jobs.error ? error() : nothing}
      <div class="status row">
        ${verdict(history.current)}
        <span class="grow"></span>
        ${job && html`<span class="job row">${progress(job)}<button class="quiet" @click=${() => jobs.cancel()}>Cancel</button></span>`}
      </div>
    </footer>`;
}
