// The right column.

import { html } from "lit";
import { keyed } from "lit/directives/keyed.js";
import { segments } from "../components/segments.ts";
import { exports } from "./exports.ts";
import type { Options } from "./fields.ts";
import { inspector } from "./inspector.ts";
import type { Look, Page } from "./page.ts";
import { passList } from "./pass-list.ts";
import { summary } from "./summary.ts";

const TABS: Options<Look["tab"]> = [
  ["summary", "Summary"],
  ["node", "Operator"],
  ["passes", "Passes"],
  ["export", "Export"],
];

export function details(page: Page) {
  const { tab } = page.look;
  const { current, selection } = page.session.history;
  const content = { summary, node: inspector, passes: passList, export: exports }[tab];
  return html`
    <div class="details">
      ${segments("Details", TABS, tab, (tab) => page.show({ tab }))}
      ${keyed(
        tab === "node" ? selection?.box : tab,
        html`<div class="sheet ${tab}" tabindex="0" role="group" aria-label="Details of this step">
        ${current ? content(page, current) : tab === "passes" ? passList(page) : html`<p class="note">Nothing is open yet.</p>`}
      </div>`,
      )}
    </div>`;
}
