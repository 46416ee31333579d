// The calls that core/api answers, each as [request, reply].
import type { Packed } from "../data/arrays.ts";
import type { KeyedArrays } from "../data/source.ts";
import type { Comparison } from "../types/compare.ts";
import type { PictureOptions, SamplePreview } from "../types/data.ts";
import type { Format, Graph, Summary, TensorReference } from "../types/graph.ts";
import type { Progress } from "../types/jobs.ts";
import type { OptimizationReport, OptimizeSettings, Pass } from "../types/optimize.ts";
import type { QuantizationReport, QuantizeSettings } from "../types/quantize.ts";
import type { ExtractSettings, OpenSettings } from "../types/recipe.ts";
import type { Histogram, TensorInfo } from "../types/tensors.ts";

/** Refers to an object in one engine, until it is released. */
export type Handle = number;

export type Arrangement = "single" | "stacked" | "batched";

/** Where a model's samples are in some arrays: sample k is the kth run of `shape`. */
export interface Layout {
  count: number;
  arrangement: Arrangement;
  inputs: { array: number; shape: number[] }[];
  labels?: { array: number; shape: number[] };
}

export interface NewModel extends Pick<Summary, "format" | "inputs" | "outputs" | "warnings"> {
  handle: Handle;
}

export interface NewStatistics {
  handle: Handle;
  samples: number;
  hessians: string[];
}

type OnModel = { model: Handle };
type OnTask = { task: Handle };
type OnStatistics = { statistics: Handle };
type NewTask = OnModel & { pictures: PictureOptions };
export type Inputs = { inputs: Packed[]; labels?: Packed };

interface Calls {
  refuseAsModel: [{ head: Uint8Array }, null];
  externalFiles: [{ file: Handle }, string[]];
  open: [{ file: Handle; external: Record<string, Handle>; settings: OpenSettings }, NewModel];
  edit: [OnModel & { text: Uint8Array }, NewModel];
  extract: [OnModel & ExtractSettings, NewModel];
  inspect: [OnModel, Summary];
  view: [OnModel, Uint8Array];
  save: [OnModel & { format: Format }, { file: Handle; size: number }];
  nextPiece: [{ file: Handle }, Uint8Array];

  graphs: [OnModel, Graph[]];
  tensor: [OnModel & { tensor: TensorReference }, TensorInfo & { histogram?: Histogram }];
  constant: [OnModel & { tensor: TensorReference }, Packed];

  arrange: [OnModel & { arrays: { key: string; type: string; shape: number[] }[] }, Layout];
  refuseAsData: [{ head: Uint8Array }, null];
  preview: [NewTask & Inputs, Omit<SamplePreview, "name" | "inputs"> & Inputs];
  noise: [OnModel & { seed: number }, Packed[]];
  run: [
    OnModel & { inputs: KeyedArrays; named: boolean; keepState?: boolean },
    { outputs: Packed[]; repeatable: boolean },
  ];

  // Tasks take samples, and some then work in steps.
  startRunning: [NewTask & { keepState?: boolean }, Handle];
  feed: [OnTask & Inputs, null];
  take: [OnTask, KeyedArrays];
  merge: [OnTask & { arrays: KeyedArrays }, null];
  step: [OnTask, Progress | null];

  passes: [object, Pass[]];
  optimize: [OnModel & { settings: OptimizeSettings }, NewModel & { optimization: OptimizationReport }];

  prepare: [OnModel & { settings: QuantizeSettings }, NewModel];
  startCalibrating: [NewTask & { hessian?: boolean }, Handle];
  newStatistics: [object, Handle];
  mergeStatistics: [OnStatistics & { arrays: KeyedArrays }, null];
  describeStatistics: [OnStatistics, NewStatistics];
  statisticsArrays: [OnStatistics, KeyedArrays];
  activationHistogram: [OnStatistics & { tensor: string }, Histogram | null];
  hessian: [OnStatistics & { tensor: string; size?: number }, Packed];

  planQuantization: [
    OnModel & { settings: QuantizeSettings; available: number },
    { calibrates: boolean; samples: number; testSamples: number },
  ];
  startQuantizing: [NewTask & { settings: QuantizeSettings; statistics?: Handle }, Handle];
  finishQuantizing: [OnTask, NewModel & { quantization: QuantizationReport }];
  convertQuantization: [OnModel & { settings: QuantizeSettings }, NewModel];

  startComparing: [NewTask & { other: Handle; layers: boolean }, Handle];
  finishComparing: [OnTask & { report?: boolean }, Comparison];
}

export type CallName = keyof Calls;
export type Request<Name extends CallName> = Calls[Name][0];
export type Reply<Name extends CallName> = Calls[Name][1];
