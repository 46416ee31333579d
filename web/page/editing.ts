import { html } from "lit";
import { awaited } from "../components/awaited.ts";
import type { TextView } from "../components/text-view.ts";
import type { Snapshot } from "../state/snapshot.ts";
import type { Page } from "./page.ts";

/** What has been typed, kept while another view is shown. */
const drafts = new WeakMap<Snapshot, string>();

/** An editor on a snapshot's text, which marks errors as they are typed. */
export function editing(snapshot: Snapshot) {
  const check = async (text: string) => (await snapshot.model.edit(text)).close();
  const keep = ({ target }: Event) => drafts.set(snapshot, (target as TextView).value);
  return awaited([snapshot], async () => {
    const text = drafts.get(snapshot) ?? (await snapshot.text());
    return html`<circlet-text .text=${text} .check=${check} @focusout=${keep}></circlet-text>`;
  });
}

export function editingTools(page: Page) {
  const { session } = page;
  const apply = async () => {
    const editor = document.querySelector<TextView>("circlet-text");
    if (editor) await session.edit(editor.value);
    if (!session.jobs.error) page.show({ view: "diagram" });
  };
  return html`<button class="primary" ?disabled=${!session.ready} @click=${apply}>Apply as a step</button>`;
}
