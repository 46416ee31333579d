import { html, nothing, type PropertyValues } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { styleMap } from "lit/directives/style-map.js";
import type { DataOptions, Tensor, TensorInfo } from "../../wasm/index.ts";
import { awaited } from "../components/awaited.ts";
import { real } from "../components/figures.ts";
import { shapeText } from "../drawing/boxes.ts";
import type { Preview, Samples } from "../state/samples.ts";
import type { Snapshot } from "../state/snapshot.ts";
import { fileInput } from "./fields.ts";
import { Part } from "./part.ts";
import { thumbnail } from "./thumbnail.ts";

const SHOWN_VALUES = 5;

/** The samples as the model gets them, and what each of two models answers to one of them. */
@customElement("circlet-samples")
export class SampleRunner extends Part {
  @property({ attribute: false }) previews?: Preview[];
  @property({ attribute: false }) current!: Snapshot;
  @property({ attribute: false }) reference?: Snapshot;
  /** An index into the samples, or a picture of the user's. */
  @state() private chosen: number | File = 0;
  @state() private gallery: Preview[] = [];

  override willUpdate(changed: PropertyValues<this>) {
    if (!changed.has("previews")) return;
    if (typeof this.chosen === "number") this.chosen = 0;
    this.loadGallery();
  }

  override render() {
    const { previews = [], chosen, current, reference } = this;
    const samples = this.page.session.measured;
    const ownPicture = html`<span class="picker">Run a picture…${fileInput("Run a picture", ([file]) => (this.chosen = file), { multiple: false })}</span>`;
    if (!samples)
      return html`<div class="empty"><h2>No samples yet</h2><p class="muted">Drop a folder, a zip, an .npz or an .h5 file.</p></div>`;
    return html`
      <div class="answers">${awaited([chosen, current, reference, previews], () => this.answers(samples))}</div>
      <div class="row"><h3 class="grow">As the model gets them</h3>${previews[0]?.thumbnail ? ownPicture : nothing}</div>
      <div class="gallery">
        ${this.gallery.map(
          ({ index, name, label, thumbnail: pixels }) => html`
            <button title=${name} aria-pressed=${index === chosen} @click=${() => (this.chosen = index)}>
              ${thumbnail(pixels)}<span class="note clipped">${label === undefined ? `#${index}` : samples.className(label)}</span>
            </button>`,
        )}
      </div>`;
  }

  /** If a sample cannot be read, the few previews stay. */
  private async loadGallery() {
    const {
      previews = [],
      page: { session },
    } = this;
    this.gallery = previews;
    const many = await session.measured
      ?.gallery(this.current.unquantized.model, session.reading())
      .catch(() => {});
    if (many && previews === this.previews) this.gallery = many;
  }

  private async answers(samples: Samples) {
    const { chosen, page, current, reference } = this;
    const { session } = page;
    const [reading, index]: [DataOptions, number] =
      typeof chosen === "number"
        ? [session.reading(samples), chosen]
        : [{ pixels: rangeOf(samples), ...session.choices.pictures, data: chosen }, 0];
    const runs = await Promise.all(
      [reference ?? [], current].flat().map(async (snapshot) => {
        const [preview] = await snapshot.model.previewData(reading, [index]);
        return { snapshot, preview, outputs: await snapshot.model.runAll({ data: preview.inputs }) };
      }),
    );
    const { label, thumbnail: pixels, name } = runs[0].preview;
    return html`
      <figure>${thumbnail(pixels)}<figcaption class="note clipped">${label === undefined ? name : `Labelled ${samples.className(label)}`}</figcaption></figure>
      ${runs.map(
        ({ snapshot, outputs }) => html`
          <div class="answer">
            <h3>${session.history.nameOf(snapshot)}</h3>
            ${outputs.map((output, k) => largestValues(output, snapshot.model.outputs[k], samples, label))}
          </div>`,
      )}`;
  }
}

/** The range that the samples evidently use. The thumbnail shows the outcome, and the controls can overrule it. */
function rangeOf({ pictures, previews: [{ inputs }] }: Samples): DataOptions["pixels"] {
  if (pictures || inputs[0].type !== "float32") return undefined;
  const values = inputs[0].data as Float32Array;
  if (values.some((value) => value > 3)) return "0..255";
  if (values.some((value) => Math.abs(value) > 1.001)) return "imagenet";
  return values.some((value) => value < 0) ? "-1..1" : "0..1";
}

function largestValues(
  { data, shape }: Tensor,
  { name, quantization }: TensorInfo,
  samples: Samples,
  label?: number,
) {
  const [scale, zeroPoint] = [quantization?.scales[0] ?? 1, quantization?.zeroPoints[0] ?? 0];
  const largest: { index: number; value: number }[] = [];
  for (let index = 0; index < data.length; index++) {
    const value = scale * (Number(data[index]) - zeroPoint);
    if (largest.length === SHOWN_VALUES && !(value > largest[SHOWN_VALUES - 1].value)) continue;
    largest.push({ index, value });
    largest.sort((a, b) => b.value - a.value).splice(SHOWN_VALUES);
  }
  const isScores = shape.at(-1) === data.length;
  const full = Math.max(1, largest[0]?.value ?? 1);
  return html`
    <p class="note mono clipped" title=${name}>${shapeText(shape)} ${name}</p>
    ${largest.map(
      ({ index, value }) => html`
        <div class="score ${isScores && index === label ? "right" : ""}">
          <span class="clipped">${isScores ? samples.className(index) : `[${index}]`}</span>
          <i class="bar" style=${styleMap({ "--share": `${Math.max(0, (100 * value) / full)}%` })}></i>
          <span>${Math.abs(value) < 1000 ? value.toFixed(3) : real(value)}</span>
        </div>`,
    )}`;
}
