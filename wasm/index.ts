import { pack } from "./data/arrays.ts";
import { writeNpy, writeNpz } from "./data/npy.ts";
import { keyedArrays } from "./data/source.ts";
import { homeThread } from "./engine/thread.ts";
import type { Pass } from "./types/optimize.ts";
import type { Tensor } from "./types/tensors.ts";

export { withWorkers } from "./engine/thread.ts";
export { CircletError } from "./error.ts";
export { Model, type QuantizeOptions } from "./model/model.ts";
export { type ModelSource, type OpenOptions, open } from "./model/opening.ts";
export { Statistics, type StatisticsSource } from "./model/statistics.ts";
export { commandLine, parseRecipe } from "./recipe.ts";
export type * from "./types/compare.ts";
export type * from "./types/data.ts";
export type * from "./types/graph.ts";
export type * from "./types/jobs.ts";
export type * from "./types/optimize.ts";
export type * from "./types/quantize.ts";
export type * from "./types/recipe.ts";
export type * from "./types/tensors.ts";

/** The optimiser's passes, sorted by name. */
export function passes(): Promise<Pass[]> {
  return homeThread().call("passes", {});
}

/** A tensor as an `.npy` file. */
export function toNpy(tensor: Tensor): Uint8Array {
  return writeNpy(pack(tensor));
}

/** Named tensors as an `.npz` file. */
export function toNpz(tensors: Record<string, Tensor>): Uint8Array {
  return writeNpz(keyedArrays(tensors));
}
