import type { KeyedArrays } from "../data/source.ts";
import type { Handle, NewStatistics } from "../engine/calls.ts";
import type { Thread } from "../engine/thread.ts";
import { fail } from "../error.ts";
import type { JobOptions } from "../types/jobs.ts";
import type { CalibrateSettings } from "../types/quantize.ts";
import type { Samples } from "./samples.ts";
import { spread, type Work } from "./spread.ts";

/** New statistics, from all that `gather` merges into them. */
export async function gatherStatistics(
  home: Thread,
  gather: (merge: (arrays: KeyedArrays) => Promise<unknown>) => Promise<void>,
): Promise<NewStatistics> {
  const statistics = await home.call("newStatistics", {});
  try {
    await gather((arrays) => home.call("mergeStatistics", { statistics, arrays }));
    return await home.call("describeStatistics", { statistics });
  } catch (error) {
    home.release(statistics);
    throw error;
  }
}

/** Shards are consecutive runs of samples, so merging them in order gives the statistics of the whole. */
function shardOf(indices: number[], { index, count }: { index: number; count: number }): number[] {
  if (!(Number.isInteger(index) && Number.isInteger(count) && index >= 1 && index <= count)) {
    fail(`there is no shard ${index} of ${count}; shards count from 1`);
  }
  const edge = (shard: number) => Math.ceil((shard * indices.length) / count);
  const shard = indices.slice(edge(index - 1), edge(index));
  return shard.length > 0
    ? shard
    : fail(`${indices.length} samples leave none for shard ${index} of ${count}`);
}

export function calibrate(
  home: Thread,
  model: Handle,
  samples: Samples,
  { hessian, shard }: CalibrateSettings,
  job: JobOptions,
) {
  const start: Work["start"] = (thread, [model]) =>
    thread.call("startCalibrating", { model, hessian, pictures: samples.pictures });
  const chosen = shard ? { ...samples, indices: shardOf(samples.indices, shard) } : samples;
  return gatherStatistics(home, (absorb) =>
    spread(home, chosen, { stage: "Calibrating", models: [model], start, absorb, bulky: hessian }, job),
  );
}
