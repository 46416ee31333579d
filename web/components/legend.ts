import { html } from "lit";
import { styleMap } from "lit/directives/style-map.js";
import { ERROR_TONES } from "../drawing/errors.ts";
import { TONES, type Tone } from "../drawing/palette.ts";

const LEGENDS = {
  changes: [
    ["removed", "− removed"],
    ["changed", "~ changed"],
    ["added", "+ added"],
  ],
  error: ERROR_TONES.map(([tone, below], index) => [
    tone,
    `${index === 0 ? "Own SQNR " : ""}under ${below} dB`,
  ]),
} satisfies Record<string, [Tone, string][]>;

export function swatch(tone: Tone) {
  const { fill, line } = TONES[tone];
  return html`<i class="swatch" style=${styleMap({ background: `light-dark(${fill})`, borderColor: `light-dark(${line})` })}></i>`;
}

/** What the colours of a diagram mean. */
export function legend(kind: keyof typeof LEGENDS) {
  return html`<p class="legend note">${LEGENDS[kind].map(([tone, words]) => html`<span>${swatch(tone)}${words}</span>`)}</p>`;
}
