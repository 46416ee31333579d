import type { Comparison, Model, OpenSettings, Statistics, Step, Summary } from "../../wasm/index.ts";
import { type Layout, layOut } from "../drawing/layout.ts";
import type { Samples } from "./samples.ts";
import { labelOf } from "./step-labels.ts";

/** Where a line of steps starts. */
export interface Source {
  name: string;
  /** Absent for edited text, which lives in its model. */
  content?: Blob | string;
  /** Where it was fetched from. */
  url?: string;
  settings?: OpenSettings;
  externalData?: File[];
}

/** What a model was quantized from. */
export interface Calibration {
  samples?: Samples;
  /** Statistics that the user gave. */
  files: File[];
  /** Statistics that were recorded. They belong to the first model that was made from them. */
  statistics?: Statistics;
}

/** A model as it stood after one step, ready to be drawn. */
export class Snapshot {
  /** What has been measured, by the snapshot that served as the reference. */
  readonly comparisons = new Map<Snapshot, Comparison>();
  /** Enough to quantize it again without calibrating. */
  calibration?: Calibration;
  /** Of its own activations, with Hessians. */
  hessians?: Statistics;
  private view?: Promise<string>;

  private constructor(
    readonly label: string,
    readonly model: Model,
    readonly summary: Summary,
    /** In bytes: of the opened file, or as it would be saved. The canonical dialect cannot be. */
    readonly size: number | undefined,
    /** One a subgraph. */
    readonly layouts: Layout[],
    readonly source: Source,
    readonly parent?: Snapshot,
  ) {}

  /** `step` is what made the model, or a label if no step of a recipe did. */
  static async of(model: Model, step: Step | string, source: Source, parent?: Snapshot): Promise<Snapshot> {
    const [summary, graphs] = await Promise.all([model.inspect(), model.graphs()]);
    const layouts = [];
    for (const graph of graphs) layouts.push(await layOut(graph));
    const isFile = source.content instanceof Blob && model.steps.length === 0 && model.format !== "cir";

    const size = isFile ? sizeOf(source) : await model.fileSize().catch(() => undefined);
    const label = typeof step === "string" ? step : labelOf(step, graphs[0]);
    return new Snapshot(label, model, summary, size, layouts, source, parent);
  }

  /** The snapshot of a model that a step made from this one. */
  followedBy(model: Model): Promise<Snapshot> {
    return Snapshot.of(model, model.steps[model.steps.length - 1], this.source, this);
  }

  /** Itself, its parent, and so on, back to its source. */
  get lineage(): Snapshot[] {
    return [this, ...(this.parent?.source === this.source ? this.parent.lineage : [])];
  }

  /** The report of the latest optimisation that led to it. */
  get optimization(): Model["optimization"] {
    return this.lineage.find(({ model }) => model.optimization)?.model.optimization;
  }

  get original(): Snapshot {
    return this.lineage.at(-1) ?? this;
  }

  /** The last state before any quantization. */
  get unquantized(): Snapshot {
    return this.lineage.findLast(({ model }) => model.quantization)?.parent ?? this;
  }

  /** As `.cir` text, without the large constants. */
  text(): Promise<string> {
    this.view ??= this.model.text({ elide: true }).catch((error) => {
      this.view = undefined;
      throw error;
    });
    return this.view;
  }

  close(): void {
    this.hessians?.close();
    this.model.close();
  }
}

function sizeOf({ content, externalData = [] }: Source): number {
  return externalData.reduce((sum, file) => sum + file.size, (content as Blob).size);
}
