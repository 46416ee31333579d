import { type Packed, unpack } from "../data/arrays.ts";
import { concatenate } from "../data/files.ts";
import type { Arrangement, Handle } from "../engine/calls.ts";
import { localThread, type Thread } from "../engine/thread.ts";
import { fail } from "../error.ts";
import type { JobOptions } from "../types/jobs.ts";
import type { Tensor } from "../types/tensors.ts";
import { Resident } from "./resident.ts";
import type { Samples } from "./samples.ts";
import { openCopy, saveWhole } from "./saving.ts";
import { spread, type Work } from "./spread.ts";

/** A run that takes less than a frame is done on the page's thread: the trip to a worker would cost more. */
export async function copyToPage(home: Thread, model: Handle): Promise<Resident | undefined> {
  const { multiplyAdds, weightBytes, peakActivationBytes, subgraphs, operators } = await home.call(
    "inspect",
    { model },
  );
  const isQuick = multiplyAdds < 2e8 && weightBytes + peakActivationBytes < 2 ** 25 && subgraphs === 1;
  if (!isQuick || Object.keys(operators).some((name) => name.startsWith("canonical."))) return undefined;
  const thread = localThread();
  return new Resident(thread, await openCopy(thread, await saveWhole(home, model, "circle")));
}

function joinSamples(key: string, outputs: Packed[], arrangement: Arrangement): Tensor {
  const { type, shape } = outputs[0];
  if (arrangement === "single") return unpack(outputs[0]);
  const other = outputs.find((output) => String(output.shape) !== String(shape));
  if (other)
    fail(`${key} is [${shape}] for one sample and [${other.shape}] for another; run them one at a time`);
  const parts = outputs.map(({ data }) => data);
  return unpack({
    type,
    shape: [outputs.length, ...(arrangement === "batched" && shape[0] === 1 ? shape.slice(1) : shape)],
    data: type === "string" ? (parts as string[][]).flat() : concatenate(parts as Uint8Array[]),
  });
}

export async function runAll(
  home: Thread,
  model: Handle,
  samples: Samples,
  options: JobOptions & { keepState?: boolean },
) {
  const { keepState } = options;
  const outputs = new Map<string, Packed[]>();
  const work: Work = {
    stage: "Running",
    models: [model],
    start: (thread, [model]) => thread.call("startRunning", { model, pictures: samples.pictures, keepState }),
    absorb: (arrays) => {
      for (const [key, output] of arrays) outputs.get(key)?.push(output) ?? outputs.set(key, [output]);
    },
  };
  await spread(home, samples, work, keepState ? { ...options, jobs: 1 } : options);
  return Array.from(outputs, ([key, all]) => joinSamples(key, all, samples.arrangement));
}
