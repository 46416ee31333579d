// The controls of quantization and of pictures. The first option of each is the command's default.

import { html, nothing } from "lit";
import type { OpenSettings } from "../../wasm/index.ts";
import { dropDown, field, fileInput, named, type Options, textBox } from "./fields.ts";
import type { Page } from "./page.ts";

/** Controls that are bound to the keys of one object. */
function controlsFor<Settings extends object>(settings: Settings, change: (apply: () => void) => void) {
  const set = (key: keyof Settings, value: unknown) =>
    change(() => Object.assign(settings, { [key]: value }));
  return {
    choice: <Key extends keyof Settings>(
      label: string,
      key: Key,
      options: Options<Settings[Key] | undefined>,
    ) => {
      const chosen = options.find(([value]) => String(value) === String(settings[key]))?.[0];
      return field(
        label,
        dropDown(label, options, chosen, (value) => set(key, value)),
      );
    },
    number: (label: string, key: keyof Settings, placeholder: string) =>
      field(
        label,
        textBox(settings[key], placeholder, (text) => set(key, text ? Number(text) : undefined)),
      ),
    numbers: (label: string, key: keyof Settings, placeholder: string) =>
      field(
        label,
        textBox(settings[key], placeholder, (text) =>
          set(key, text ? text.split(/[\s,]+/).map(Number) : undefined),
        ),
      ),
  };
}

function optionsOf<const Value extends string>(
  unset: string,
  ...values: Value[]
): Options<Value | undefined> {
  return [[undefined, unset], ...values.map((value): [Value, string] => [value, value])];
}

const SWITCH: Options<boolean | undefined> = [
  [undefined, "automatic"],
  [true, "on"],
  [false, "off"],
];

const PORT_TYPES: Options<string[] | undefined> = [
  [undefined, "automatic"],
  ...["float32", "uint8", "int8", "int16"].map((type): [string[], string] => [[type], type]),
];

export function quantizeSettings(page: Page) {
  const { quantize, runtime } = page.session.choices;
  const { choice, number } = controlsFor(quantize, (apply) => page.act(apply));
  const usual = runtime === "one" ? "uint8" : "int8";
  const types = optionsOf<"uint8" | "int8" | "int16" | "float">(
    usual,
    ...(["int8", "int16", "float"] as const).filter((type) => type !== usual),
  );
  const chooseType = (type?: (typeof types)[number][0]) =>
    page.act(() => {
      quantize.weightsOnly = type === "float" || undefined;
      quantize.dtype = type === "float" ? undefined : type;
      if (!type && usual === "uint8") quantize.weights = undefined;
    });
  // Signed weights cannot meet uint8 activations.
  const chooseWeights = (weights: typeof quantize.weights) =>
    page.act(() => {
      quantize.weights = weights;
      if (weights && usual === "uint8" && !quantize.weightsOnly) quantize.dtype ??= "int8";
    });
  return html`
    ${field("Activations", dropDown("Activations", types, quantize.weightsOnly ? "float" : quantize.dtype, chooseType))}
    ${field("Weights", dropDown("Weights", optionsOf("automatic", "int8", "int4"), quantize.weights, chooseWeights))}
    ${choice("Rounding", "method", optionsOf("automatic", "nearest", "gptq"))}
    <details class="more">
      <summary>More settings</summary>
      ${choice("Scales", "granularity", [
        [undefined, "per channel"],
        ["layer", "per layer"],
      ])}
      ${choice("Ranges", "ranges", optionsOf("automatic", "minmax", "percentile", "moving-average", "element-percentile", "mse", "entropy"))}
      ${choice("Bias correction", "biasCorrection", SWITCH)}
      ${choice("Equalisation", "equalize", SWITCH)}
      ${choice("Input type", "inputType", PORT_TYPES)}
      ${choice("Output type", "outputType", PORT_TYPES)}
      ${number("Reach SQNR", "targetSqnr", "dB")}
      ${number("Size budget", "sizeBudget", "bytes")}
      ${number("Block size", "blockSize", "weights")}
      ${number("Use at most", "limit", "all samples")}
      ${choice("Calibrate on", "noise", [
        [undefined, "the samples"],
        [32, "noise, for size only"],
      ])}
      ${fileSettings(page)}
    </details>`;
}

function fileSettings(page: Page) {
  const { session } = page;
  const { choices, testSamples } = session;
  const layers = choices.quantize.config?.layers?.length;
  const slot = (label: string, held: string | undefined, take: (files: File[]) => unknown) => html`
    <div class="field">
      <span>${label}</span>
      ${
        held
          ? html`<button class="clipped" title="Remove" @click=${() => page.act(() => take([]))}>× ${held}</button>`
          : html`<span class="picker">Choose…${fileInput(label, (files) => page.act(() => take(files)))}</span>`
      }
    </div>`;
  return html`
    ${slot("Test set", testSamples?.name, (files) => session.useSamples(named(files), "testSamples"))}
    ${testSamples?.problem ? html`<p class="note bad" role="alert">${testSamples.problem}</p>` : nothing}
    ${slot("Statistics", choices.statistics.map(({ name }) => name).join(", "), (statistics) => Object.assign(choices, { statistics }))}
    ${slot("Layer types", layers === undefined ? undefined : `${layers} set`, async ([file]) => {
      choices.quantize.config = file && JSON.parse(await file.text());
    })}`;
}

/** A change opens the file again. */
export function onnxSettings(page: Page, settings?: OpenSettings) {
  const open = { ...settings };
  const { choice } = controlsFor(open, (apply) => {
    apply();
    page.arrivals.follow({ open, steps: [] });
  });
  return html`
    <details class="more">
      <summary>How ONNX is read</summary>
      ${choice("Pictures", "channelsLast", [
        [undefined, "channels first"],
        [true, "channels last"],
      ])}
      ${choice("Batch", "singleBatch", [
        [undefined, "as in the file"],
        [true, "1 if unknown"],
      ])}
      ${choice("Dialect", "canonical", [
        [undefined, "Circle"],
        [true, "canonical"],
      ])}
    </details>`;
}

export function pictureSettings(page: Page) {
  const { session } = page;
  const { choice, numbers } = controlsFor(session.choices.pictures, (apply) => {
    apply();
    session.checkSamples();
  });
  return html`
    ${choice("Pixel range", "pixels", optionsOf("not stated", "0..255", "0..1", "-1..1", "imagenet"))}
    <details class="more">
      <summary>More for pictures</summary>
      ${choice("Resizing", "resize", optionsOf("stretch", "crop", "letterbox"))}
      ${choice("Channels", "channels", optionsOf("rgb", "bgr"))}
      ${numbers("Mean", "mean", "one, or one a channel")}
      ${numbers("Deviation", "std", "one, or one a channel")}
    </details>`;
}
