import { unpack } from "../data/arrays.ts";
import type { StoredSample } from "../data/data-set.ts";
import { referToData } from "../data/source.ts";
import type { Arrangement, Handle } from "../engine/calls.ts";
import type { Thread } from "../engine/thread.ts";
import { fail } from "../error.ts";
import { dataSettings, pick } from "../settings.ts";
import type { DataOptions, DataSummary, PictureOptions, SamplePreview } from "../types/data.ts";
import type { JobOptions } from "../types/jobs.ts";

/** Open data, as one model reads it. */
export interface Samples {
  summary: DataSummary;
  arrangement: Arrangement;
  pictures: PictureOptions;
  /** Those in use, ascending. */
  indices: number[];
  read(indices: number[]): Promise<StoredSample[]>;
}

/** Data is often sorted by class, so a subset is never just its start. */
export function spreadEvenly<T>(items: T[], count: number): T[] {
  if (count >= items.length) return items;
  return Array.from({ length: count }, (_, k) => items[Math.floor(((k + 0.5) * items.length) / count)]);
}

/** Keeps the wanted samples as they pass, since going back for them may mean inflating a whole archive. */
export function remembering(samples: Samples, wanted: number[]): Samples {
  const kept = new Map<number, StoredSample | undefined>(wanted.map((index) => [index, undefined]));
  const read = async (indices: number[]) => {
    const known = indices.map((index) => kept.get(index));
    if (known.every((sample) => sample !== undefined)) return structuredClone(known);
    const stored = await samples.read(indices);
    for (const [k, index] of indices.entries())
      if (kept.has(index)) kept.set(index, structuredClone(stored[k]));
    return stored;
  };
  return { ...samples, read };
}

export function noiseSamples(thread: Thread, model: Handle, count: number): Samples {
  const draw = async (seed: number) => ({
    source: "noise",
    name: "noise",
    inputs: await thread.call("noise", { model, seed }),
  });
  return {
    summary: { count, labelled: false, pictures: false, classes: [], warnings: [] },
    arrangement: "stacked",
    pictures: {},
    indices: [...Array(count).keys()],
    read: (indices) => Promise.all(indices.map(draw)),
  };
}

export async function withSamples<T>(
  thread: Thread,
  model: Handle,
  options: DataOptions & JobOptions,
  work: (samples: Samples) => Promise<T>,
): Promise<T> {
  const { inputs } = await thread.call("inspect", { model });
  const pictures = pick(dataSettings, options);
  const { id, summary, arrangement } = await thread.invoke(
    "openData",
    referToData(options.data, inputs.length),
    model,
    inputs.length,
  );
  try {
    const indices = spreadEvenly([...Array(summary.count).keys()], options.limit ?? summary.count);
    const read = (chosen: number[]) => thread.invoke("readSamples", id, chosen);
    // What is wrong with the first sample is likely wrong with all, and should be said before any work starts.
    await thread.invoke("preview", model, (await read([0]))[0], pictures);
    for (const warning of summary.warnings) options.onWarning?.(warning);
    return await work({
      summary: { ...summary, count: indices.length },
      arrangement,
      pictures,
      indices,
      read,
    });
  } finally {
    thread.invoke("closeData", id).catch(() => {});
  }
}

export async function preview(thread: Thread, model: Handle, samples: Samples, positions: number[]) {
  const indices = positions.map(
    (position) => samples.indices[position] ?? fail(`there is no sample ${position}`),
  );
  const previews: SamplePreview[] = [];
  for (const stored of await samples.read(indices)) {
    const { inputs, ...rest } = await thread.invoke("preview", model, stored, samples.pictures);
    previews.push({ name: stored.name, inputs: inputs.map(unpack), ...rest });
  }
  return previews;
}
