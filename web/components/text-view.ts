import { css, html, LitElement } from "lit";
import { customElement, property } from "lit/decorators.js";
import type { Snapshot } from "../state/snapshot.ts";
import { awaited } from "./awaited.ts";
import type { Check, TextWidget } from "./editor.ts";

/** `.cir` text: an editor if it has a `check`, and otherwise the differences from `earlier`. */
@customElement("circlet-text")
export class TextView extends LitElement {
  static override styles = css`
    :host { display: block; min-height: 0; overflow: hidden; background: var(--surface); }
    .parent, .parent > * { height: 100%; }
  `;

  @property({ attribute: false }) text?: string;
  @property({ attribute: false }) earlier?: string;
  @property({ attribute: false }) check?: Check;
  private widget?: TextWidget;

  /** The text as edited. */
  get value(): string {
    return this.widget?.text() ?? this.text ?? "";
  }

  override render() {
    // Documentation themes bind plain letters, and cannot see that the focus is in an editor.
    return html`<div class="parent" @keydown=${(event: Event) => event.stopPropagation()}></div>`;
  }

  override async updated() {
    const { createDiff, createEditor, createReader } = await import("./editor.ts");
    const parent = this.renderRoot.querySelector("div") as HTMLElement;
    const { text = "", earlier, check } = this;
    this.widget?.destroy();
    if (check) this.widget = createEditor(parent, text, check);
    else this.widget = earlier === undefined ? createReader(parent, text) : createDiff(parent, earlier, text);
  }
}

export function textDiff(reference: Snapshot | undefined, current: Snapshot) {
  const view = ([before, text]: (string | undefined)[]) =>
    html`<circlet-text .earlier=${before} .text=${text}></circlet-text>`;
  return awaited([reference, current], () => Promise.all([reference?.text(), current.text()]).then(view));
}
