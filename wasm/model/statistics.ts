import { unpack } from "../data/arrays.ts";
import { writeNpz } from "../data/npy.ts";
import { referTo } from "../data/source.ts";
import type { Handle, NewStatistics } from "../engine/calls.ts";
import type { Thread } from "../engine/thread.ts";
import { inContext } from "../error.ts";
import type { Histogram, Tensor } from "../types/tensors.ts";
import { gatherStatistics } from "./calibrating.ts";
import type { Resident } from "./resident.ts";

/** What calibration saw of a model's activations. */
export class Statistics {
  readonly samples: number;
  /** The layers that have a Hessian, by output tensor. */
  readonly hessians: string[];
  readonly #resident: Resident;

  /** @internal */
  constructor(resident: Resident, { samples, hessians }: NewStatistics) {
    this.samples = samples;
    this.hessians = hessians;
    this.#resident = resident.closedWith(this);
  }

  /** @internal */
  async use<T>(work: (thread: Thread, statistics: Handle) => Promise<T>): Promise<T> {
    this.#resident.expectOpen();
    return this.#resident.use(work);
  }

  /** Of an activation's values, if it has any. */
  histogram(tensor: string): Promise<Histogram | undefined> {
    return this.use(
      async (thread, statistics) =>
        (await thread.call("activationHistogram", { statistics, tensor })) ?? undefined,
    );
  }

  /** [d, d], or [channels, d, d] for a depthwise convolution. With `size`, a [size, size] mean of magnitudes. */
  hessian(tensor: string, size?: number): Promise<Tensor> {
    return this.use(async (thread, statistics) =>
      unpack(await thread.call("hessian", { statistics, tensor, size })),
    );
  }

  /** As an `.npz` file. */
  save(): Promise<Uint8Array> {
    return this.use(async (thread, statistics) =>
      writeNpz(await thread.call("statisticsArrays", { statistics })),
    );
  }

  /** Frees its memory now, rather than at garbage collection. */
  close(): void {
    this.#resident.close();
  }
}

/** Statistics, or a file of them: as bytes, a Blob or, in Node, a path. */
export type StatisticsSource = Statistics | Uint8Array | Blob | string;

/** Does the work on the merged statistics, if there are any. */
export async function withStatistics<T>(
  home: Thread,
  sources: StatisticsSource[],
  work: (statistics?: Handle) => Promise<T>,
): Promise<T> {
  if (sources.length === 0) return work();
  if (sources.length === 1 && sources[0] instanceof Statistics)
    return sources[0].use((_, handle) => work(handle));
  const merged = await gatherStatistics(home, async (merge) => {
    for (const source of sources) {
      const file = referTo(source instanceof Statistics ? await source.save() : source, "statistics");
      await inContext(file.name, async () => merge(await home.invoke("readNpz", file)));
    }
  });
  return home.holding(merged.handle, work);
}
