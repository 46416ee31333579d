import { html, nothing } from "lit";

import { repeat } from "lit/directives/repeat.js";
import { type OptimizationReport, type Pass, passes } from "../../wasm/index.ts";
import { awaited } from "../components/awaited.ts";
import { count } from "../components/figures.ts";
import { checkBox } from "./fields.ts";
import type { Page } from "./page.ts";
import { tensorLink } from "./summary.ts";

const SHOWN_REASONS = 10;

let known: Pass[] | undefined;

/** Every pass, with what it did in the last optimisation before the current step. Those that fired come first. */
export function passList(page: Page) {
  const { look, session } = page;
  if (!known) return awaited([], () => load(page));
  const report = session.history.current?.lineage.find(({ model }) => model.optimization)?.model.optimization;
  const words = look.passQuery.toLowerCase().split(/\s+/);
  const rows = known
    .filter(({ name, summary }) => words.every((word) => `${name} ${summary}`.toLowerCase().includes(word)))
    .map((pass) => ({ pass, ...outcomeOf(pass, report) }))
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

function outcomeOf({ name }: Pass, report?: OptimizationReport) {
  const isOwn = (entry: { passes: string[] }) => entry.passes.includes(name);
  return {
    fired: report?.fired.filter(isOwn).reduce((sum, rule) => sum + rule.count, 0) ?? 0,
    declined: report?.declined.filter(isOwn) ?? [],
  };
}

function row(page: Page, { pass, fired, declined }: { pass: Pass } & ReturnType<typeof outcomeOf>) {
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
