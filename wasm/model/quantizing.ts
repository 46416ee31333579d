// Fold constants, calibrate, let the core's job choose and round, then measure the result.
import type { Handle, NewModel, NewStatistics } from "../engine/calls.ts";
import type { Thread } from "../engine/thread.ts";
import { fail } from "../error.ts";
import { breathe, onPage } from "../platform.ts";
import { conversionSettings, noSamples, pick } from "../settings.ts";
import type { DataOptions } from "../types/data.ts";
import type { JobOptions } from "../types/jobs.ts";
import type { QuantizationReport, QuantizeSettings } from "../types/quantize.ts";
import { calibrate } from "./calibrating.ts";
import { compare } from "./comparing.ts";
import { noiseSamples, remembering, type Samples, spreadEvenly, withSamples } from "./samples.ts";

export interface Quantized extends NewModel {
  quantization?: QuantizationReport;
  /** If it had to calibrate. The caller releases them. */
  recorded?: NewStatistics;
}

interface Order {
  settings: QuantizeSettings;
  data?: DataOptions;
  testData?: DataOptions;
  statistics?: Handle;
  job: JobOptions;
}

/** Does the work on the model as calibration and quantization see it: with its constants folded. */
export async function withPrepared<T>(
  home: Thread,
  model: Handle,
  settings: QuantizeSettings,
  work: (prepared: Handle) => Promise<T>,
): Promise<T> {
  return home.holding((await home.call("prepare", { model, settings })).handle, work);
}

async function runJob(home: Thread, model: Handle, { settings, statistics, job }: Order, samples?: Samples) {
  const started = await home.call("startQuantizing", {
    model,
    settings,
    statistics,
    pictures: samples?.pictures ?? {},
  });
  return home.holding(started, async (task) => {
    for (const index of samples?.indices ?? [])
      await home.invoke("feed", task, (await samples?.read([index])) ?? []);
    for (
      let progress = await home.call("step", { task });
      progress;
      progress = await home.call("step", { task })
    ) {
      if (!onPage) await breathe();
      job.signal?.throwIfAborted();
      job.onProgress?.(progress);
    }
    return home.call("finishQuantizing", { task });
  });
}

async function quantizeWith(home: Thread, original: Handle, order: Order, given?: Samples, test?: Samples) {
  const { settings, job } = order;
  const available = given?.indices.length ?? 0;
  return withPrepared(home, original, settings, async (model): Promise<Quantized> => {
    const plan = await home.call("planQuantization", { model, settings, available });
    const forJob = spreadEvenly(given?.indices ?? [], plan.samples);
    const forError = spreadEvenly(given?.indices ?? [], plan.testSamples);
    const samples = given && remembering(given, [...forJob, ...forError]);
    const calibrates = plan.calibrates && order.statistics === undefined;
    const made: Handle[] = [];
    try {
      const recorded = calibrates
        ? await calibrate(home, model, samples ?? fail(noSamples), {}, job)
        : undefined;
      if (recorded) made.push(recorded.handle);
      const statistics = recorded?.handle ?? order.statistics;
      const result = await runJob(
        home,
        model,
        { ...order, statistics },
        samples && { ...samples, indices: forJob },
      );
      made.push(result.handle);
      const measured = test ?? (samples && { ...samples, indices: forError });
      if (measured) {
        // The few calibration samples are done before another worker could start.
        const options = { ...job, jobs: test ? job.jobs : 1, layers: false };
        const error = await compare(home, [original, result.handle], measured, options);
        result.quantization.error = { ...error, on: test ? "test" : order.data ? "calibration" : "noise" };
      }
      result.quantization.notes.unshift(...(given?.summary.warnings ?? []));
      job.signal?.throwIfAborted();
      return { ...result, recorded };
    } catch (error) {
      for (const handle of made) home.release(handle);
      throw error;
    }
  });
}

export function quantize(home: Thread, model: Handle, order: Order): Promise<Quantized> {
  const { settings, data, testData } = order;
  if (Object.values(pick(conversionSettings, settings)).some(Boolean)) {
    return home.call("convertQuantization", { model, settings });
  }
  const withOptional = <T>(options: DataOptions | undefined, work: (samples?: Samples) => Promise<T>) =>
    options ? withSamples(home, model, options, work) : work();
  const noise = settings.noise ? noiseSamples(home, model, settings.noise) : undefined;
  return withOptional(data, (samples) =>
    withOptional(testData, (test) => quantizeWith(home, model, order, samples ?? noise, test)),
  );
}
