import { html, nothing } from "lit";
import type { LayerError } from "../../wasm/index.ts";
import { raised } from "../state/raising.ts";
import type { Page } from "./page.ts";

/** Quantizes the current step again with one layer at a higher precision. */
export function raiseButton({ session }: Page, layer: LayerError) {
  const { current } = session.history;
  const next = current && raised(current, layer);
  if (!next) return nothing;
  return html`<button class="quiet" ?disabled=${!session.ready} @click=${() => session.requantize(next.step)}>Raise to ${next.dtype}</button>`;
}
