import { html, nothing } from "lit";

import type { Quantization } from "../../wasm/index.ts";
import { awaited } from "../components/awaited.ts";
import { bytes, count, real } from "../components/figures.ts";
import { shapeText } from "../drawing/boxes.ts";
import { saveTensor } from "../state/departures.ts";
import type { Selection } from "../state/history.ts";
import { channelScales, histogram } from "./charts.ts";
import type { Page } from "./page.ts";

/** A constant up to this size is listed, and a larger one charted. */
const LISTED_VALUES = 8;
const LISTED_SCALES = 1024;

export function tensorCard({ session }: Page, selection: Selection, role: string, index: number) {
  const {
    name,
    type,
    shape,
    constant,
    quantization,
    bytes: size,
  } = selection.snapshot.layouts[selection.subgraph].graph.tensors[index];
  const obtainable = constant || (selection.subgraph === 0 && session.measured);
  const save = html`
    <button class="quiet" aria-label="Save ${role} as npy" title=${constant ? "In its stored type" : "As the first sample gives it"}
      ?disabled=${!session.ready} @click=${() => saveTensor(session, selection, index)}>npy</button>`;
  return html`
    <div class="tensor">
      <div class="row">
        <b>${role}</b><span class="mono grow">${type} ${shapeText(shape)}</span>
        <span class="note">${constant ? bytes(size) : nothing}</span>${obtainable ? save : nothing}
      </div>
      <p class="note mono clipped" title=${name}>${name}</p>
      ${quantization?.channels === 1 ? html`<p class="note mono">scale ${real(quantization.scale)}, zero point ${quantization.zeroPoint}</p>` : nothing}
      ${constant ? awaited([selection.box, index], () => contents(selection, index)) : nothing}
    </div>`;
}

async function contents({ snapshot: { model }, subgraph }: Selection, tensor: number) {
  const { shape, type, quantization, histogram: values } = await model.tensor({ subgraph, tensor });
  const listed = shape.reduce((a, b) => a * b, 1) <= LISTED_VALUES && !quantization && type !== "float16";
  if (listed) {
    const { data } = await model.constant({ subgraph, tensor });
    return html`<p class="mono">${[...data].map((value) => (type === "float32" ? real(value as number) : value)).join(", ")}</p>`;
  }
  return html`${values && histogram("Values", values)}${quantization && quantization.scales.length > 1 ? scales(quantization) : nothing}`;
}

function scales({ scales, zeroPoints, axis }: Quantization) {
  const lines = scales
    .slice(0, LISTED_SCALES)
    .map((scale, k) => `${String(k).padEnd(6)}${real(scale, 7).padEnd(15)}${zeroPoints[k] ?? 0}`);
  return html`
    ${channelScales(scales)}
    <details>
      <summary>${count(scales.length)} scales and zero points, on axis ${axis}</summary>
      <pre tabindex="0">${lines.join("\n")}${scales.length > lines.length ? "\n…" : ""}</pre>
    </details>`;
}
