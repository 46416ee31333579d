import type {
  DataOptions,
  DataSource,
  DataSummary,
  Model,
  NamedFile,
  PictureOptions,
  SamplePreview,
} from "../../wasm/index.ts";

const [FEW, MANY] = [7, 40];

export type Preview = SamplePreview & { index: number };

/** Where samples came from, if not from the user's disk. They go when another model is opened. */
export interface Provenance {
  url: string;
  classes?: string[];
}

/** Samples that the user chose, and how they suit the model in view. */
export class Samples {
  readonly name: string;
  readonly source: DataSource;
  /** Set if the model can read them. */
  summary?: DataSummary;
  problem?: string;
  /** They are pictures, so their range, resizing and channel order can be chosen. */
  pictures = false;
  /** A few, since work waits for them. */
  previews: Preview[] = [];
  private many?: Promise<Preview[]>;
  private checkedFor?: string;

  constructor(
    files: NamedFile[],
    readonly provenance?: Provenance,
  ) {
    const [top, ...below] = files[0].path.split("/");
    const alone = files.length === 1 && below.length === 0;
    this.name = alone ? top : below.length > 0 ? `${top}/` : "samples/";
    this.source = alone ? files[0].file : files;
  }

  className(label: number): string {
    return this.summary?.classes[label] ?? this.provenance?.classes?.[label] ?? String(label);
  }

  isCheckedFor(model: Model, options: PictureOptions): boolean {
    return this.checkedFor === JSON.stringify([model.inputs, options]);
  }

  async check(model: Model, options: PictureOptions, signal: AbortSignal): Promise<void> {
    const outcome = await this.read(model, options).catch((error) => this.explain(error, model, options));
    signal.throwIfAborted();
    Object.assign(this, { summary: undefined, problem: undefined, previews: [], many: undefined }, outcome);
    this.checkedFor = JSON.stringify([model.inputs, options]);
  }

  /** More previews, made when they are first asked for. */
  gallery(model: Model, reading: DataOptions): Promise<Preview[]> {
    this.many ??= previewsOf(model, reading, this.summary as DataSummary, MANY);
    return this.many;
  }

  private async read(model: Model, options: PictureOptions) {
    const reading = { ...options, data: this.source };
    const summary = await model.describeData(reading);
    return { summary, previews: await previewsOf(model, reading, summary, FEW), pictures: summary.pictures };
  }

  /** If any range would do, only the range is missing. */
  private async explain({ message }: Error, model: Model, options: PictureOptions) {
    const stated = options.pixels || options.mean || options.std;
    const withRange = stated
      ? undefined
      : await model.describeData({ data: this.source, pixels: "0..255" }).catch(() => {});
    if (!withRange?.pictures) return { problem: message };
    return {
      problem: "Choose the pixel range that the model was trained on. Its file does not say.",
      pictures: true,
    };
  }
}

/** Folders are sorted by class, so their previews are spread out. An archive is quickest to read from its start. */
async function previewsOf(
  model: Model,
  reading: DataOptions,
  { count, pictures }: DataSummary,
  most: number,
) {
  const shown = Math.min(most, count);
  const indices = Array.from({ length: shown }, (_, k) => (pictures ? Math.floor((k * count) / shown) : k));
  return (await model.previewData(reading, indices)).map((preview, k) => ({ ...preview, index: indices[k] }));
}
