import type { Comparison } from "./types/compare.ts";
import type { DataOptions, DataSource, DataSummary, NamedFile, SamplePreview } from "./types/data.ts";
import type { Format, Graph, Summary, TensorReference } from "./types/graph.ts";
import type { JobOptions } from "./types/jobs.ts";
import type { OptimizationReport, OptimizeSettings, Pass } from "./types/optimize.ts";
import type { QuantizationReport, QuantizeSettings } from "./types/quantize.ts";
import type { ExtractSettings, OpenSettings, Recipe, Step } from "./types/recipe.ts";
import type { Histogram, Sample, Tensor, TensorInfo } from "./types/tensors.ts";

export type * from "./types/compare.ts";
export type * from "./types/data.ts";
export type * from "./types/graph.ts";
export type * from "./types/jobs.ts";
export type * from "./types/optimize.ts";
export type * from "./types/quantize.ts";
export type * from "./types/recipe.ts";
export type * from "./types/tensors.ts";

/** Bad input or a failed check. The message is one line; errors in `.cir` text have a position. */
export declare class CircletError extends Error {
  readonly position?: { line: number; column: number };
}

export interface OpenOptions extends OpenSettings {
  /** For messages. A File brings its own. */
  name?: string;
  /** ONNX: the files that hold its external data. */
  externalData?: (File | NamedFile)[];
}

export interface QuantizeOptions extends QuantizeSettings, Partial<DataOptions>, JobOptions {
  /** Recorded earlier. With `data` as well, the samples serve only to choose and to measure. */
  statistics?: Statistics | (Statistics | Uint8Array | Blob)[];
  /** Where to measure the error. Default: a few of the calibration samples. */
  testData?: DataSource;
}

/** Reads Circle, TFLite, ONNX or `.cir` text, by content. A string is `.cir` text. */
export declare function open(
  source: Uint8Array | ArrayBuffer | Blob | string,
  options?: OpenOptions,
): Promise<Model>;
export declare function passes(): Promise<Pass[]>;
/** Checks a recipe's JSON text. */
export declare function parseRecipe(text: string): Recipe;
/** The shell commands that do what the recipe does, one a line. */
export declare function commandLine(recipe: Recipe): string;
/** A tensor as an `.npy` file. */
export declare function toNpy(tensor: Tensor): Uint8Array;

export declare class Model {
  readonly inputs: TensorInfo[];
  readonly outputs: TensorInfo[];
  /** What made it from the opened file: the `steps` of a recipe. */
  readonly steps: Step[];
  /** Set on what `optimize` returns. */
  readonly optimization?: OptimizationReport;
  /** Set on what `quantize` returns. */
  readonly quantization?: QuantizationReport;

  inspect(): Promise<Summary>;
  graphs(): Promise<Graph[]>;
  /** `elide` leaves out large constants, for diffs. */
  text(options?: { elide?: boolean }): Promise<string>;
  /** With all its scales and, for a constant, a histogram of its real values. */
  tensor(tensor: TensorReference): Promise<TensorInfo & { histogram?: Histogram }>;
  /** The elements of a constant, in its stored type. */
  constant(tensor: TensorReference): Promise<Tensor>;
  save(format?: Format): Promise<Uint8Array>;

  run(inputs: Sample, options?: { keepState?: boolean }): Promise<Tensor[]>;
  /** Fails, naming the input and both shapes, if the data does not fit. */
  describeData(options: DataOptions): Promise<DataSummary>;
  previewData(options: DataOptions, indices: number[]): Promise<SamplePreview[]>;

  optimize(options?: OptimizeSettings & JobOptions): Promise<Model>;
  extract(options: ExtractSettings): Promise<Model>;
  calibrate(
    options: DataOptions & JobOptions & { hessian?: boolean; shard?: { index: number; count: number } },
  ): Promise<Statistics>;
  quantize(options?: QuantizeOptions): Promise<Model>;
  /** Replays one step of a recipe. */
  apply(step: Step, options?: JobOptions & { data?: DataSource; testData?: DataSource }): Promise<Model>;
  /** This model is the reference. `layers` defaults to true. */
  compare(
    other: Model,
    options: DataOptions & JobOptions & { layers?: boolean; report?: boolean },
  ): Promise<Comparison>;

  /** Frees its memory now, rather than at garbage collection. */
  close(): void;
}

export declare class Statistics {
  readonly samples: number;
  /** The layers that have a Hessian, by output tensor. */
  readonly hessians: string[];
  histogram(tensor: string): Promise<Histogram | undefined>;
  /** [d, d], averaged down to at most `size` a side. */
  hessian(tensor: string, size?: number): Promise<Tensor>;
  /** As an `.npz` file. */
  save(): Promise<Uint8Array>;
  close(): void;
}
