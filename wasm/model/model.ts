import { unpack } from "../data/arrays.ts";
import { keyedArrays } from "../data/source.ts";
import type { Handle, NewModel, NewStatistics } from "../engine/calls.ts";
import type { Thread } from "../engine/thread.ts";
import { onPage } from "../platform.ts";
import {
  checkOptions,
  dataSettings,
  extractSettings,
  optimizeSettings,
  pick,
  quantizeSettings,
  stepSettings,
} from "../settings.ts";
import type { CompareSettings, Comparison } from "../types/compare.ts";
import type { DataOptions, DataSource, DataSummary, SamplePreview } from "../types/data.ts";
import type { Format, Graph, PieceWriter, Summary, TensorReference } from "../types/graph.ts";
import type { JobOptions } from "../types/jobs.ts";
import type { OptimizationReport, OptimizeSettings } from "../types/optimize.ts";
import type { CalibrateSettings, QuantizationReport, QuantizeSettings } from "../types/quantize.ts";
import type { ExtractSettings, Step } from "../types/recipe.ts";
import type { Histogram, Sample, Tensor, TensorInfo } from "../types/tensors.ts";
import { calibrate } from "./calibrating.ts";
import { compare } from "./comparing.ts";
import { type Quantized, quantize, withPrepared } from "./quantizing.ts";
import { type Maker, Resident } from "./resident.ts";
import { copyToPage, runAll } from "./running.ts";
import { preview, withSamples } from "./samples.ts";
import { saveInPieces, saveWhole } from "./saving.ts";
import { Statistics, type StatisticsSource, withStatistics } from "./statistics.ts";

export interface QuantizeOptions extends QuantizeSettings, Partial<DataOptions>, JobOptions {
  /** Recorded earlier, and merged in this order. Any `data` then serves only to choose and to measure. */
  statistics?: StatisticsSource | StatisticsSource[];
  /** Where to measure the error. Default: a few of the calibration samples. */
  testData?: DataSource;
}

type Made = Quantized & { optimization?: OptimizationReport };
type Transformation = (thread: Thread, model: Handle, job: JobOptions) => Promise<Made>;

/** A model is a value: a transformation returns a new one, which shares the weights that did not change. */
export class Model {
  /** What it, or the model that it was made from, was read from. */
  readonly format: Summary["format"];
  readonly inputs: TensorInfo[];
  readonly outputs: TensorInfo[];
  /** Faults of the file that reading put right. */
  readonly warnings: string[];
  /** What made it from the opened file: the `steps` of a recipe. */
  readonly steps: Step[];
  /** Set on what `optimize` returns. */
  readonly optimization?: OptimizationReport;
  /** Set on what `quantize` returns. */
  readonly quantization?: QuantizationReport;
  /** What `quantize` recorded, if it calibrated. They are closed with the model. */
  statistics?: Statistics;

  readonly #resident: Resident;
  #pageCopy?: Promise<Resident | undefined>;

  private constructor(resident: Resident, made: Made, steps: Step[]) {
    this.format = made.format;
    this.inputs = made.inputs;
    this.outputs = made.outputs;
    this.warnings = made.warnings;
    this.steps = steps;
    this.optimization = made.optimization;
    this.quantization = made.quantization;
    this.#resident = resident.closedWith(this);
  }

  /** @internal */
  static async make(maker: Maker<NewModel>, job: JobOptions): Promise<Model> {
    return new Model(...(await Resident.make(maker, job)), []);
  }

  /** Its interface, operator counts and costs. */
  inspect(): Promise<Summary> {
    return this.#use((thread, model) => thread.call("inspect", { model }));
  }

  /** Its subgraphs, for drawing. */
  graphs(): Promise<Graph[]> {
    return this.#use((thread, model) => thread.call("graphs", { model }));
  }

  /** As `.cir` text. `elide` leaves out large constants, for diffs and for `edit`. */
  async text({ elide = false } = {}): Promise<string> {
    const bytes = await (elide
      ? this.#use((thread, model) => thread.call("view", { model }))
      : this.save("cir"));
    return new TextDecoder().decode(bytes);
  }

  /** With all its scales and, for a constant, a histogram of its real values. */
  tensor(tensor: TensorReference): Promise<TensorInfo & { histogram?: Histogram }> {
    return this.#use((thread, model) => thread.call("tensor", { model, tensor }));
  }

  /** The elements of a constant, in its stored type. */
  constant(tensor: TensorReference): Promise<Tensor> {
    return this.#use(async (thread, model) => unpack(await thread.call("constant", { model, tensor })));
  }

  save(format: Format = "circle"): Promise<Uint8Array<ArrayBuffer>> {
    return this.#use((thread, model) => saveWhole(thread, model, format));
  }

  /** The bytes that `save` would give. */
  fileSize(format: Format = "circle"): Promise<number> {
    return this.#use(async (thread, model) => {
      const { file, size } = await thread.call("save", { model, format });
      thread.release(file);
      return size;
    });
  }

  /** Saves piece by piece, so that a large model is not in memory twice. */
  saveInPieces(format: Format, write: PieceWriter): Promise<void> {
    return this.#use((thread, model) => saveInPieces(thread, model, format, write));
  }

  /** Runs one sample. A model with state starts afresh, unless `keepState` is set. */
  async run(sample: Sample, { keepState = false } = {}): Promise<Tensor[]> {
    this.#resident.expectOpen();
    const inputs = keyedArrays(sample);
    const named = !Array.isArray(sample);
    if (onPage) this.#pageCopy ??= this.#use(copyToPage).then((copy) => copy?.closedWith(this));
    const resident = (await this.#pageCopy) ?? this.#resident;
    return (
      await resident.use((thread, model) => thread.invoke("run", { model, inputs, named, keepState }))
    ).map(unpack);
  }

  /** Runs every sample. Each output holds them all, arranged as the data was. */
  runAll(options: DataOptions & JobOptions & { keepState?: boolean }): Promise<Tensor[]> {
    return this.#use((thread, model) =>
      withSamples(thread, model, options, (all) => runAll(thread, model, all, options)),
    );
  }

  /** Fails, naming the input and both shapes, if the data does not fit. */
  describeData(options: DataOptions): Promise<DataSummary> {
    return this.#use((thread, model) => withSamples(thread, model, options, async ({ summary }) => summary));
  }

  /** Some samples as the model will get them. */
  previewData(options: DataOptions, indices: number[]): Promise<SamplePreview[]> {
    return this.#use((thread, model) =>
      withSamples(thread, model, options, (all) => preview(thread, model, all, indices)),
    );
  }

  /** Parses changed text, taking the constants that `text({ elide: true })` left out from this model. */
  edit(text: string): Promise<Model> {
    return this.#derive([], (thread, model) =>
      thread.call("edit", { model, text: new TextEncoder().encode(text) }),
    );
  }

  async optimize(options: OptimizeSettings & JobOptions = {}): Promise<Model> {
    const settings = checkOptions(optimizeSettings, options);
    const optimize: Transformation = (thread, model, job) => {
      job.onProgress?.({ stage: "Optimizing", done: 0, total: 1 });
      return thread.call("optimize", { model, settings });
    };
    const optimized = await this.#derive(
      [...this.steps, { step: "optimize", ...settings }],
      optimize,
      options,
    );
    options.onProgress?.({ stage: "Optimizing", done: 1, total: 1 });
    return optimized;
  }

  /** The part between the named tensors, as a model of its own. */
  async extract(options: ExtractSettings): Promise<Model> {
    const settings = checkOptions(extractSettings, options);
    const steps: Step[] = [...this.steps, { step: "extract", ...settings }];
    return this.#derive(steps, (thread, model) => thread.call("extract", { model, ...settings }));
  }

  /** Records the ranges of its activations. */
  async calibrate(options: DataOptions & CalibrateSettings & JobOptions): Promise<Statistics> {
    checkOptions(dataSettings, options, ["data", "hessian", "shard"]);
    this.#resident.expectOpen();
    return new Statistics(...(await Resident.make(calibration(this.#resident, {}, options), options)));
  }

  async quantize(options: QuantizeOptions = {}): Promise<Model> {
    checkOptions(stepSettings.quantize, options, ["data", "testData", "statistics"]);
    const settings = pick(quantizeSettings, options);
    const reading = pick(dataSettings, options);
    const data = options.data == null ? undefined : { ...reading, data: options.data };
    const testData =
      options.testData == null ? undefined : { ...reading, limit: undefined, data: options.testData };
    const transformation: Transformation = (thread, model, job) =>
      withStatistics(thread, [options.statistics ?? []].flat(), (statistics) =>
        quantize(thread, model, { settings, data, testData, statistics, job }),
      );
    const recalibrate = data && calibration(this.#resident, settings, data);
    return this.#derive(
      [...this.steps, { step: "quantize", ...settings, ...reading }],
      transformation,
      options,
      recalibrate,
    );
  }

  /** Replays one step of a recipe. */
  apply(
    step: Step,
    options: Pick<QuantizeOptions, "data" | "testData" | "statistics"> & JobOptions = {},
  ): Promise<Model> {
    const { data, testData, statistics, ...job } = options;
    const { step: kind, ...settings } = step;
    if (kind === "extract") return this.extract(settings as ExtractSettings);
    return kind === "optimize"
      ? this.optimize({ ...settings, ...job })
      : this.quantize({ ...settings, ...options });
  }

  /** How far `other` is from this model, at each output and layer. */
  async compare(other: Model, options: DataOptions & CompareSettings & JobOptions): Promise<Comparison> {
    checkOptions(dataSettings, options, ["data", "layers", "report"]);
    return this.#use((thread, first) =>
      other.#use((_, second) =>
        withSamples(thread, first, options, (all) => compare(thread, [first, second], all, options)),
      ),
    );
  }

  /** Frees its memory now, rather than at garbage collection. */
  close(): void {
    this.#resident.close();
    this.statistics?.close();
    this.#pageCopy?.then((copy) => copy?.close()).catch(() => {});
  }

  async #use<T>(work: (thread: Thread, model: Handle) => Promise<T>): Promise<T> {
    this.#resident.expectOpen();
    return this.#resident.use(work);
  }

  async #derive(
    steps: Step[],
    transform: Transformation,
    job?: JobOptions,
    recalibrate?: Maker<object>,
  ): Promise<Model> {
    const source = this.#resident;
    source.expectOpen();
    const maker: Maker<Made> = (_, options) =>
      source.use((thread, model) => transform(thread, model, options));
    const [resident, made] = await Resident.make(maker, job);
    const model = new Model(resident, made, steps);
    if (made.recorded)
      model.statistics = new Statistics(resident.beside(made.recorded.handle, recalibrate), made.recorded);
    return model;
  }
}

function calibration(
  source: Resident,
  settings: QuantizeSettings,
  options: DataOptions & CalibrateSettings,
): Maker<NewStatistics> {
  return (_, job) =>
    source.use((thread, original) =>
      withPrepared(thread, original, settings, (model) =>
        withSamples(thread, model, options, (all) => calibrate(thread, model, all, options, job)),
      ),
    );
}
