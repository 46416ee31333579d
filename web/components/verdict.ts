import { html } from "lit";
import type { Snapshot } from "../state/snapshot.ts";

const VERDICTS = {
  passed: { tone: "good", words: "✓ Check passed" },
  partial: { tone: "warning", words: "Partly checked" },
  skipped: { tone: "warning", words: "Not checked" },
};

/** Whether the optimisations that led to a snapshot kept the results: the weakest of their checks. */
export function verdict(snapshot?: Snapshot) {
  const checks = snapshot?.lineage.flatMap(({ model }) => model.optimization?.check ?? []) ?? [];
  const check = checks.find(({ verdict }) => verdict !== "passed") ?? checks[0];
  if (!check) return html`<span class="verdict muted">Nothing to check yet</span>`;
  const { tone, words } = VERDICTS[check.verdict];
  return html`
    <span class="verdict clipped" title=${check.message}>
      <b class=${tone}>${words}</b> <span class="muted">${check.message}</span>
    </span>`;
}
