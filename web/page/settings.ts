// The controls of quantization and of pictures. The first option of each is the command's default.

import { html, nothing } from "lit";
import type { OpenSettings } from "../../wasm/index.ts";
import { parseFile } from "../state/transfer.ts";
import { dropDown, field, fileInput, named, type Options, textBox } from "./fields.ts";
import type { Page } from "./page.ts";

/** A recipe may bring a value that is not on offer. */
function menu<Value>(label: string, options: Options<Value>, value: Value, choose: (value: Value) => void) {
  const offered = options.find(([option]) => String(option) === String(value));
  const all: Options<Value> = offered ? options : [...options, [value, String(value)]];
  return field(label, dropDown(label, all, offered ? offered[0] : value, choose));
}

/** Controls that are bound to the keys of one object. */
function controlsFor<Settings extends object>(settings: Settings, change: (apply: () => void) => void) {
  const bound = new Set<keyof Settings>();
  const set = (key: keyof Settings, value: unknown) =>
    change(() => Object.assign(settings, { [key]: value }));
  return {
    choice: <Key extends keyof Settings>(
      label: string,
      key: Key,
      options: Options<Settings[Key] | undefined>,
    ) => {
      bound.add(key);
      return menu(label, options, settings[key], (value) => set(key, value));
    },
    number: <Key extends keyof Settings>(
      label: string,
      key: Key,
      placeholder: string,
      parse: (text: string) => unknown = Number,
    ) => {
      bound.add(key);
      return field(
        label,
        textBox(settings[key], placeholder, (text) => set(key, text ? parse(text) : undefined)),
      );
    },
    /** The keys that are set, and have had no control so far. */
    unbound: () =>
      (Object.keys(settings) as (keyof Settings)[]).filter(
        (key) => settings[key] !== undefined && !bound.has(key),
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
  const { choice, number, unbound } = controlsFor(quantize, (apply) => page.act(apply));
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
    ${menu("Activations", types, quantize.weightsOnly ? "float" : quantize.dtype === usual ? undefined : quantize.dtype, chooseType)}
    ${menu("Weights", optionsOf("automatic", "int8", "int4"), quantize.weights, chooseWeights)}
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
      ${number("Target SQNR", "targetSqnr", "dB")}
      ${number("Size budget", "sizeBudget", "bytes")}
      ${number("Block size", "blockSize", "weights")}
      ${number("Use at most", "limit", "all samples")}
      ${choice("Calibrate on", "noise", [
        [undefined, "the samples"],
        [32, "noise, for size only"],
      ])}
      ${fileSettings(page)}
    </details>
    ${uncontrolled(unbound().filter((key) => !["dtype", "weightsOnly", "weights", "config"].includes(key)))}`;
}

function uncontrolled(keys: string[]) {
  return keys.length > 0
    ? html`<p class="note warning">Also set, by a recipe: ${keys.join(", ")}</p>`
    : nothing;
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
    
    ${slot("Statistics", choices.statistics.map(({ name }) => name).join(", "), (statistics) => Object.assign(choices, { statistics }))}
    ${slot("Layer types", layers === undefined ? undefined : `${layers} set`, async ([file]) => {
      choices.quantize.config = file && (await parseFile(file, JSON.parse));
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
  const list = (text: string) => text.split(/[\s,]+/).map(Number);
  const { choice, number } = controlsFor(session.choices.pictures, (apply) => {
    apply();
    session.samplesChanged();
  });
  return html`
    ${choice("Pixel range", "pixels", optionsOf("not stated", "0..255", "0..1", "-1..1", "imagenet"))}
    <details class="more">
      <summary>More for pictures</summary>
      ${choice("Resizing", "resize", optionsOf("stretch", "crop", "letterbox"))}
      ${choice("Channels", "channels", optionsOf("rgb", "bgr"))}
      ${number("Mean", "mean", "one, or one a channel", list)}
      ${number("Deviation", "std", "one, or one a channel", list)}
    </details>`;
}
