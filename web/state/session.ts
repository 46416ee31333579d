import {
  type DataOptions,
  type Model,
  type NamedFile,
  open,
  type Step,
  withWorkers,
} from "../../wasm/index.ts";
import { Choices } from "./choices.ts";
import type { Example } from "./examples.ts";
import { History } from "./history.ts";
import { type JobControl, Jobs } from "./jobs.ts";
import { Samples } from "./samples.ts";
import { type Calibration, Snapshot, type Source } from "./snapshot.ts";

/** Accuracy is measured on at most this many samples, and the error of single layers on this many. */
const MEASURED_SAMPLES = 2000;
const LAYER_SAMPLES = 32;

/** A source, with what came along with it. */
export interface Opening {
  source: Source;
  samples?: Samples;
  example?: Example;
  /** To be taken at once. */
  steps?: Step[];
}

/** All of the user's work, and what can be done to it. A job that fails or is cancelled keeps its finished steps. */
export class Session {
  readonly history = new History();
  readonly choices = new Choices();
  readonly jobs: Jobs;
  samples?: Samples;
  /** Where to measure, if not on `samples`. */
  testSamples?: Samples;
  example?: Example;

  constructor(readonly changed: () => void) {
    this.jobs = new Jobs(changed);
  }

  /** The samples to measure on, if the model can read them. */
  get measured(): Samples | undefined {
    return [this.testSamples, this.samples].find((samples) => samples?.summary);
  }

  get ready(): boolean {
    return this.history.current !== undefined && !this.jobs.busy;
  }

  get canQuantize(): boolean {
    return this.ready && (this.samples?.summary !== undefined || !this.choices.needsSamples);
  }

  reading(samples = this.measured as Samples): DataOptions {
    return { ...(samples.pictures ? this.choices.pictures : {}), data: samples.source };
  }

  /** Replaces all steps, if the model can be read. */
  open(obtain: (signal: AbortSignal) => Opening | Promise<Opening>): void {
    this.jobs.cancel();
    const work = async ({ signal }: JobControl) => {
      const { source, samples, example, steps = [] } = await obtain(signal);
      const first = await openSource(source, "Original", signal);
      this.history.restart(first);
      this.choices.startOver(first.model.format);
      // The passes that suit an example are not carried over to the user's model.
      if (example || this.choices.optimize === this.example?.optimize)
        this.choices.optimize = example?.optimize ?? { level: 1 };
      this.example = example;
      if (!this.samples || this.samples.provenance) this.samples = samples;
      this.replay(steps);
    };
    this.jobs.run("Opening", work, "opening");
  }

  /** Adds another file as a step, to be compared with the current one. */
  openBeside(file: File): void {
    this.jobs.run("Opening", async (job) => {
      const reference = this.current;
      this.history.add(
        await openSource({ name: file.name, content: file }, "Second file", job.signal, reference),
      );
      this.measure();
    });
  }

  useSamples(files: NamedFile[], role: "samples" | "testSamples" = "samples"): void {
    this[role] = files.length > 0 ? new Samples(files) : undefined;
    this.samplesChanged();
  }

  /** What was measured on other samples, or on pictures read in another way, no longer holds. */
  samplesChanged(): void {
    this.jobs.cancel("background");
    for (const { comparisons } of this.history.snapshots) comparisons.clear();
    this.checkSamples();
  }

  /** Reads the samples again, if they, the picture options or the model's inputs have changed. */
  checkSamples(): void {
    const { current } = this.history;
    const stale = (samples?: Samples) =>
      samples && current && !samples.isCheckedFor(current.unquantized.model, this.choices.pictures);
    if (stale(this.samples) || stale(this.testSamples))
      this.jobs.run("Reading samples", (job) => this.checkNow(job));
    this.changed();
  }

  /** Takes a recipe's steps, from the opened model. The controls follow it. */
  replay(steps: Step[]): void {
    for (const step of steps) this.choices.adopt(step);
    this.checkSamples();
    if (steps.length === 0) return;
    this.jobs.run("Following the recipe", async (job) => {
      let base = this.current.original;
      for (const step of steps) base = await this.take(base, step, job);
    });
  }

  optimize(): void {
    const step = this.choices.optimizeStep;
    this.jobs.run("Optimizing", (job) => this.take(this.current, step, job));
  }

  /** Starts again from the float model, and runs the chosen passes first unless that has been optimised. */
  quantize(): void {
    const { choices } = this;
    const optimizing = choices.optimizeStep;
    const quantizing = choices.quantizeStep(this.samples?.pictures ?? false);
    const work = async (job: JobControl) => {
      let base = this.current.unquantized;
      if (choices.optimizes && !base.lineage.some(({ model }) => model.optimization))
        base = await this.take(base, optimizing, job);
      await this.take(base, quantizing, job);
    };
    this.jobs.run("Quantizing", (job) => withWorkers(1, () => work(job)));
  }

  /** Quantizes the current snapshot's float model in another way, from the same statistics. */
  requantize(step: Step): void {
    const { unquantized, calibration } = this.current;
    this.jobs.run("Quantizing", (job) => this.take(unquantized, step, job, calibration));
  }

  cut(base: Snapshot, ends: { inputs: string[] } | { outputs: string[] }): void {
    this.jobs.run("Cutting", (job) => this.take(base, { step: "extract", ...ends }, job));
  }

  edit(text: string): Promise<void> {
    return this.jobs.run("Reading the text", async (job) => {
      const base = this.current;
      const model = await base.model.edit(text);
      this.history.add(
        await kept(Snapshot.of(model, "Edited", { name: "edited.cir" }, base), model, job.signal),
      );
      await this.checkNow(job);
    });
  }

  undo(): void {
    this.jobs.cancel("background");
    this.history.undo();
    this.checkSamples();
  }

  /** Compares the current snapshot with its reference, while the user goes on. */
  measure(): void {
    const { current, reference } = this.history;
    if (!current || !reference || !this.measured) return;
    const reading = this.reading();
    const work = async (job: JobControl) => {
      const compare = (limit: number, layers: boolean) =>
        reference.model.compare(current.model, { ...reading, ...job, limit, layers });
      const { layers, diagnoses } = await compare(LAYER_SAMPLES, true);
      const overall = await compare(MEASURED_SAMPLES, false);
      current.comparisons.set(reference, { ...overall, layers, diagnoses });
    };
    this.jobs.cancel("background");
    this.jobs.run("Measuring", work, "background");
  }

  recordHessians(snapshot: Snapshot): void {
    this.jobs.run("Recording Hessians", async (job) => {
      const reading = { ...this.reading(this.samples), limit: this.choices.quantize.limit };
      snapshot.hessians = await snapshot.model.calibrate({ ...reading, ...job, hessian: true });
    });
  }

  private get current(): Snapshot {
    return this.history.current as Snapshot;
  }

  private calibrationFor(step: Step): Calibration {
    const samples = this.samples?.summary && !("noise" in step) ? this.samples : undefined;
    return { samples, files: this.choices.statistics };
  }

  private async take(
    base: Snapshot,
    step: Step,
    job: JobControl,
    calibration = this.calibrationFor(step),
  ): Promise<Snapshot> {
    this.jobs.cancel("background");
    const { samples, files, statistics } = calibration;
    const explained = step.step === "optimize" ? { ...step, explain: true } : step;
    const model = await base.model.apply(explained, {
      data: samples?.source,
      statistics: statistics ?? files,
      ...job,
    });
    const snapshot = await kept(base.followedBy(model), model, job.signal);
    this.history.add(snapshot);
    if (step.step === "quantize") {
      snapshot.calibration = { ...calibration, statistics: statistics ?? model.statistics };
      this.measure();
    }
    await this.checkNow(job);
    return snapshot;
  }

  private async checkNow({ signal }: JobControl): Promise<void> {
    const { model } = this.current.unquantized;
    const options = { ...this.choices.pictures };
    for (const samples of [this.samples, this.testSamples])
      if (samples && !samples.isCheckedFor(model, options)) await samples.check(model, options, signal);
  }
}

async function openSource(
  source: Source,
  label: string,
  signal: AbortSignal,
  parent?: Snapshot,
): Promise<Snapshot> {
  const { name, content = "", settings, externalData } = source;
  const model = await open(content, { ...settings, name, externalData, signal });
  return kept(Snapshot.of(model, label, source, parent), model, signal);
}

/** Frees the model if its snapshot fails or is no longer wanted. */
async function kept(making: Promise<Snapshot>, model: Model, signal: AbortSignal): Promise<Snapshot> {
  try {
    const snapshot = await making;
    signal.throwIfAborted();
    return snapshot;
  } catch (error) {
    model.close();
    throw error;
  }
}
