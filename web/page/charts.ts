import { html, nothing, svg } from "lit";
import type { Histogram, Tensor } from "../../wasm/index.ts";
import { real } from "../components/figures.ts";
import { thumbnail } from "./thumbnail.ts";

const HEIGHT = 100;

/** Bars of the given heights, from 0 to 1, each one unit wide. */
function bars(heights: number[]) {
  const outline = heights.map((height) => `V${(HEIGHT * (1 - height)).toFixed(1)}h1`).join("");
  return svg`<path class="bars" d="M0 ${HEIGHT}${outline}V${HEIGHT}z" />`;
}

function chart(label: string, [left, right]: number[], content: unknown, ends: string[]) {
  return html`
    <figure class="chart">
      <svg role="img" aria-label=${label} viewBox="${left} 0 ${right - left} ${HEIGHT}" preserveAspectRatio="none">${content}</svg>
      <figcaption class="note row"><span>${ends[0]}</span><span class="grow">${label}</span><span>${ends[1]}</span></figcaption>
    </figure>`;
}

/** Heights go by the square root of the counts, so that tails show. `range` is what quantization kept. */
export function histogram(label: string, { min, max, counts }: Histogram, range?: [number, number]) {
  const most = Math.max(1, ...counts);
  const binOf = (value: number) => ((value - min) / (max - min || 1)) * counts.length;
  const [low, high] = [Math.min(min, range?.[0] ?? min), Math.max(max, range?.[1] ?? max)];
  const band =
    range &&
    svg`<rect class="range" x=${binOf(range[0])} width=${binOf(range[1]) - binOf(range[0])} y="-5" height=${HEIGHT + 10} />`;
  const extent = [binOf(low), Math.max(counts.length, binOf(high))];
  return html`
    ${chart(label, extent, [band, bars(counts.map((count) => Math.sqrt(count / most)))], [real(low, 3), real(high, 3)])}
    ${range ? html`<p class="note">The band is the chosen range, ${real(range[0], 3)} to ${real(range[1], 3)}.</p>` : nothing}`;
}

/** Where there are more channels than pixels, a bar is the largest of its run. */
export function channelScales(scales: number[]) {
  const run = Math.ceil(scales.length / 256);
  const peaks = Array.from({ length: Math.ceil(scales.length / run) }, (_, k) =>
    Math.max(...scales.slice(k * run, (k + 1) * run)),
  );
  const largest = Math.max(...peaks);
  const content = bars(peaks.map((scale) => scale / largest));
  return chart(`Scale by channel, up to ${real(largest, 3)}`, [0, peaks.length], content, [
    "0",
    String(scales.length - 1),
  ]);
}

/** A square matrix's magnitudes, as the opacity of one colour. */
export function heatMap(label: string, { shape, data }: Tensor) {
  const size = shape[shape.length - 1];
  const magnitudes = (data as Float32Array).subarray(0, size * size).map(Math.abs);
  const largest = magnitudes.reduce((a, b) => Math.max(a, b), 0);
  const opacity = (magnitude: number) => 255 * Math.sqrt(magnitude / largest);
  const pixels = [...magnitudes].flatMap((magnitude) => [91, 105, 224, opacity(magnitude)]);
  return html`
    <figure class="heat" role="img" aria-label=${label}>${thumbnail({ width: size, height: size, data: pixels })}</figure>
    <p class="note">|H| from 0 (clear) to ${real(largest, 2)}, on a square-root scale. What lies off the diagonal is what GPTQ can use.</p>`;
}
