import { html, nothing } from "lit";

import { repeat } from "lit/directives/repeat.js";
import { type OptimizationReport, type Pass, passes } from "../../wasm/index.ts";
import { awaited } from "../components/awaited.ts";
import { count } from "../components/figures.ts";
import { checkBox } from "./fields.ts";
import type { Page } from "./page.ts";
import { tensorLink } from "./summary.ts";

const SHOWN_REASONS = 10;

interface Outcome {
  fired: number;
  declined: OptimizationReport["declined"];
}

let known: Pass[] | undefined;
const outcomes = new WeakMap<OptimizationReport, Map<string, Outcome>>();

/** Every pass, with what it did in the last optimisation before the current step. Those that fired come first. */
export function passList(page: Page) {
  const { look, session } = page;
  if (!known) return awaited([], () => load(page));
  const report = session.history.current?.optimization;
  const words = look.passQuery.toLowerCase().split(/\s+/);
  const rows = known
    .filter(({ name, summary }) => words.every((word) => `${name} ${summary}`.toLowerCase().includes(word)))
    .map((pass) => ({ pass, fired: 0, declined: [], ...(report && outcomesOf(report).get(pass.name)) }))
    .sort((a, b) => b.fired - a.fired || Math.sign(b.declined.length) - Math.sign(a.declined.length));
  const onInput = (event: Event) => page.show({ passQuery: (event.target as HTMLInputElement).value });
  return html`
    <input type="search" aria-label="Find a pass" placeholder="Find among ${known.length} passes" .value=${look.passQuery} @input=${onInput} />
    <ul>${repeat(
      rows,
      ({ pass }) => pass.name,
      (outcome) => row(page, outcome),
    )}</ul>
    ${rows.length === 0 ? html`<p class="note">No pass matches.</p>` : nothing}`;
}

async function load(page: Page): Promise<void> {
  known = await passes();
  page.update();
}

/** A large model has tens of thousands of reasons, so a report is sorted by pass only once. */
function outcomesOf(report: OptimizationReport): Map<string, Outcome> {
  const byPass = outcomes.get(report) ?? new Map<string, Outcome>();
  if (outcomes.has(report)) return byPass;
  for (const { name } of known ?? []) byPass.set(name, { fired: 0, declined: [] });
  const own = ({ passes }: { passes: string[] }) => passes.flatMap((name) => byPass.get(name) ?? []);
  for (const rule of report.fired) for (const outcome of own(rule)) outcome.fired += rule.count;
  for (const reason of report.declined) for (const outcome of own(reason)) outcome.declined.push(reason);
  outcomes.set(report, byPass);
  return byPass;
}

function row(page: Page, { pass, fired, declined }: { pass: Pass } & Outcome) {
  const { choices } = page.session;
  const include = (wanted: boolean, value?: string) => page.act(() => choices.include(pass, wanted, value));
  const argument = () => html`
    <input aria-label="Value of ${pass.name}" placeholder=${pass.argument ?? ""} .value=${choices.requestFor(pass)?.slice(pass.name.length + 1) ?? ""}
      @change=${(event: Event) => include(true, (event.target as HTMLInputElement).value)} />`;
  const cautions = [
    pass.changesResults && "May change results.",
    pass.changesInterface && "Changes inputs or outputs.",
  ];
  const reasons = () => html`
    <details>
      <summary>Declined ${count(declined.length)}×</summary>
      ${declined.slice(0, SHOWN_REASONS).map(({ tensor, reason }) => html`${tensorLink(page, tensor)}<p class="note">${reason}</p>`)}
    </details>`;
  return html`
    <li>
      <div class="row">
        <label class="row grow mono">${checkBox(choices.includes(pass), include)}${pass.name}</label>
        ${fired > 0 ? html`<span class="fired">fired ${count(fired)}×</span>` : html`<span class="note">${pass.inO1 ? "O1" : pass.inO2 ? "O2" : ""}</span>`}
      </div>
      <p class="note">${pass.summary} <span class="warning">${cautions.filter(Boolean).join(" ")}</span></p>
      ${pass.argument && choices.includes(pass) ? argument() : nothing}
      ${declined.length > 0 ? reasons() : nothing}
    </li>`;
}
