// Spreads samples over threads. The home engine reads them, each thread runs chunks of them through a task
// of its own, and the results are taken in the samples' order. How they are cut into chunks does not depend
// on the number of threads, so neither does the outcome.
import { elementCount } from "../data/arrays.ts";
import type { StoredSample } from "../data/data-set.ts";
import type { KeyedArrays } from "../data/source.ts";
import type { Handle } from "../engine/calls.ts";
import { helperThread, type Thread } from "../engine/thread.ts";
import { breathe, coreCount, onPage } from "../platform.ts";
import type { JobOptions } from "../types/jobs.ts";
import { cancellable } from "./resident.ts";
import type { Samples } from "./samples.ts";
import { openCopy, saveWhole } from "./saving.ts";

export interface Work {
  stage: string;
  /** In the home engine. */
  models: Handle[];
  /** Starts a task on a thread's own copies of the models. */
  start(thread: Thread, models: Handle[]): Promise<Handle>;
  absorb(result: KeyedArrays): unknown;
  /** A result is so large that there should be few of them. */
  bulky?: boolean;
}

// Costs are in multiply-adds, of which a thread does about ten billion a second.
const costOfElement = 20;
const costOfPicture = 2e7;
const costOfChunk = 4e9;
const costOfSlice = 2e8;
const costOfThread = 1.5e9;
const bytesOfChunk = 2 ** 24;
const bytesOfAllCopies = 2 ** 31;

async function measure(home: Thread, models: Handle[], samples: Samples) {
  const total = {
    cost: 1e6 + (samples.summary.pictures ? costOfPicture : 0),
    sampleBytes: 1,
    copyBytes: 2 ** 24,
  };
  for (const model of models) {
    const { multiplyAdds, inputs, weightBytes, peakActivationBytes } = await home.call("inspect", { model });
    const elements = inputs.reduce((sum, { shape }) => sum + Math.abs(elementCount(shape)), 0);
    total.cost += multiplyAdds + costOfElement * elements;
    total.sampleBytes += 4 * elements;
    total.copyBytes += 3 * weightBytes + 2 * peakActivationBytes;
  }
  return total;
}

/** Chunks shrink towards the end, so that the threads finish together. */
function cutIntoChunks(indices: number[], largest: number): number[][] {
  const chunks = [];
  for (let start = 0; start < indices.length; ) {
    const size = Math.ceil(Math.min(largest, Math.max(largest / 6, (indices.length - start) / 5)));
    chunks.push(indices.slice(start, start + size));
    start += size;
  }
  return chunks;
}

/** Hands out chunks, and absorbs their results in order. */
class Schedule {
  readonly finished: Promise<void>;
  #finish!: () => void;
  #next = 0;
  #done = 0;
  #absorbed: Promise<unknown> = Promise.resolve();
  #over = false;

  constructor(
    readonly chunks: number[][],
    readonly samples: Samples,
    readonly work: Work,
    readonly job: JobOptions,
  ) {
    this.finished = new Promise((resolve) => {
      this.#finish = resolve;
    });
    this.#advance(0);
  }

  /** Keeps one chunk at a time going through `process`. */
  async serve(process: (chunk: StoredSample[]) => Promise<KeyedArrays>) {
    const unabsorbed = [];
    while (!this.#over && this.#next < this.chunks.length) {
      const chunk = this.chunks[this.#next++];
      const result = this.samples.read(chunk).then(process);
      this.#absorbed = Promise.all([result, this.#absorbed]).then(async ([arrays]) => {
        if (this.#over) return;
        await this.work.absorb(arrays);
        this.#advance(chunk.length);
      });
      this.#absorbed.catch(() => {});
      unabsorbed.push(this.#absorbed);
      await result;
      // Results must not pile up behind a slow thread.
      if (unabsorbed.length > (this.work.bulky ? 0 : 4)) await unabsorbed.shift();
    }
    await Promise.all(unabsorbed);
  }

  end() {
    this.#over = true;
  }

  #advance(count: number) {
    this.#done += count;
    const total = this.samples.indices.length;
    if (!this.#over) this.job.onProgress?.({ stage: this.work.stage, done: this.#done, total });
    if (this.#done === total) this.#finish();
  }
}

/** Between slices, the home engine is free to read for the other threads and to take their results. */
async function processInSlices(home: Thread, task: Handle, chunk: StoredSample[], slice: number) {
  for (let start = 0; start < chunk.length; start += slice) {
    await home.invoke("feed", task, chunk.slice(start, start + slice));
    if (!onPage) await breathe();
  }
  return home.call("take", { task });
}

export async function spread(home: Thread, samples: Samples, work: Work, job: JobOptions) {
  job.signal?.throwIfAborted();
  const { cost, sampleBytes, copyBytes } = await measure(home, work.models, samples);
  const fitting = work.bulky
    ? (4 * bytesOfChunk) / sampleBytes
    : Math.min(costOfChunk / cost, bytesOfChunk / sampleBytes);
  const chunks = cutIntoChunks(samples.indices, Math.min(fitting, 256));
  const repaying = Math.min((cost * samples.indices.length) / costOfThread, bytesOfAllCopies / copyBytes);
  const threads = Math.min(job.jobs ?? Math.min(await coreCount(), repaying), chunks.length);

  const helpers = Array.from({ length: threads - 1 }, helperThread);
  const schedule = new Schedule(chunks, samples, work, job);
  try {
    const files =
      helpers.length > 0
        ? await Promise.all(work.models.map((model) => saveWhole(home, model, "circle")))
        : [];
    const help = async (helper: Thread) => {
      const task = await work.start(helper, await Promise.all(files.map((file) => openCopy(helper, file))));
      const serve = () => schedule.serve((chunk) => helper.invoke("process", task, chunk));
      // With two chunks, it has one to go on with while the home engine reads the next.
      await Promise.all([serve(), work.bulky || serve()]);
    };
    await home.holding(await work.start(home, work.models), (task) => {
      const atHome = schedule.serve((chunk) =>
        processInSlices(home, task, chunk, Math.ceil(costOfSlice / cost)),
      );
      const served = Promise.all([atHome, ...helpers.map(help)]);
      return cancellable(Promise.race([served, schedule.finished]), job.signal);
    });
  } finally {
    schedule.end();
    for (const helper of helpers) helper.stop();
  }
}
