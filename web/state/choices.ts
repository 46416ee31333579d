import type {
  OptimizeSettings,
  Pass,
  PictureOptions,
  QuantizeOptions,
  QuantizeSettings,
  Step,
  Summary,
} from "../../wasm/index.ts";

/** Rewrites the operators that only Circle has, some of which the levels make. */
export const FOR_TFLITE = "lower_for_tflite";

export type Runtime = NonNullable<QuantizeSettings["runtime"]>;
export type QuantizeStep = Extract<Step, { step: "quantize" }>;

/** What the controls say. Whatever is left out takes the command's default. */
export class Choices {
  runtime: Runtime = "one";
  optimize: OptimizeSettings = { level: 1 };
  quantize: QuantizeSettings & Pick<QuantizeOptions, "limit"> = {};
  pictures: PictureOptions = {};
  /** Recorded elsewhere, to be used in place of calibration. */
  statistics: File[] = [];

  /** What was quantized for one runtime is saved for that one, whatever has been chosen since. */
  formatFor(steps: Step[]): "circle" | "tflite" {
    const { runtime = "one" } = steps.findLast((step) => step.step === "quantize") ?? this;
    return runtime === "one" ? "circle" : "tflite";
  }

  get optimizes(): boolean {
    return Boolean(this.optimize.level || this.optimize.passes?.length);
  }

  get needsSamples(): boolean {
    return !(this.quantize.weightsOnly || this.quantize.noise || this.statistics.length > 0);
  }

  get optimizeStep(): Step {
    const passes = new Set(this.optimize.passes);
    if (this.runtime !== "one") passes.add(FOR_TFLITE);
    return compact({ step: "optimize", ...this.optimize, passes: [...passes] });
  }

  quantizeStep(ofPictures: boolean): QuantizeStep {
    const runtime = this.runtime === "one" ? undefined : this.runtime;
    return compact({ step: "quantize", ...this.quantize, ...(ofPictures ? this.pictures : {}), runtime });
  }

  /** Forgets what was true only of the last model. */
  startOver(format: Summary["format"]): void {
    this.runtime = format === "tflite" ? "litert" : "one";
    this.pictures = {};
    this.statistics = [];
    this.quantize.config = undefined;
  }

  /** Sets the controls to what a step says. */
  adopt(step: Step): void {
    if (step.step === "optimize") {
      const { step: _, ...settings } = step;
      this.optimize = { level: step.passes ? 0 : 1, ...settings };
    } else if (step.step === "quantize") {
      const { step: _, runtime = "one", pixels, mean, std, resize, channels, ...settings } = step;
      this.runtime = runtime;
      this.pictures = compact({ pixels, mean, std, resize, channels });
      this.quantize = settings;
    }
  }

  /** As it is asked for: its name, or "name=value". */
  requestFor({ name }: Pass): string | undefined {
    return this.optimize.passes?.find((request) => request.split("=")[0] === name);
  }

  includes(pass: Pass): boolean {
    return (
      this.requestFor(pass) !== undefined ||
      (this.inLevel(pass) && !this.optimize.without?.includes(pass.name))
    );
  }

  include(pass: Pass, wanted: boolean, value?: string): void {
    const passes = this.optimize.passes?.filter((request) => request !== this.requestFor(pass)) ?? [];
    const without = this.optimize.without?.filter((name) => name !== pass.name) ?? [];
    if (wanted && !this.inLevel(pass)) passes.push(value ? `${pass.name}=${value}` : pass.name);
    if (!wanted && this.inLevel(pass)) without.push(pass.name);
    this.optimize = { ...this.optimize, passes, without };
  }

  private inLevel(pass: Pass): boolean {
    return [false, pass.inO1, pass.inO2][this.optimize.level ?? 0];
  }
}

/** Without what is unset or empty, so that recipes and command lines stay short. */
function compact<Settings extends object>(settings: Settings): Settings {
  const isSet = (value: unknown) => value !== undefined && !(Array.isArray(value) && value.length === 0);
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => isSet(value))) as Settings;
}
