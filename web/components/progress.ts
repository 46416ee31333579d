import { html, nothing } from "lit";
import type { Job } from "../state/jobs.ts";
import { count, duration } from "./figures.ts";

/** What a job is doing, how far it is, and how long it will take. */
export function progress(job: Job) {
  const { stage = job.title, done = 0, total = 0 } = job.progress ?? {};
  const { secondsLeft } = job;
  return html`
    <span class="clipped">
      <b role="status">${stage}</b>
      <span class="muted">
        ${total > 1 ? `${count(done)} of ${count(total)}` : nothing}${secondsLeft ? `, ${duration(secondsLeft)} left` : nothing}
      </span>
    </span>
    <progress aria-label="Progress" value=${total > 1 ? done / total : nothing}></progress>`;
}
