// The left column: the main job, from top to bottom.

import { html, nothing } from "lit";
import { bytes, count, counted } from "../components/figures.ts";
import { segments } from "../components/segments.ts";
import type { Runtime } from "../state/choices.ts";
import { download, stemFor } from "../state/departures.ts";
import type { Samples } from "../state/samples.ts";
import { dropDown, field, fileInput, named, type Options } from "./fields.ts";
import type { Page } from "./page.ts";
import { onnxSettings, pictureSettings, quantizeSettings } from "./settings.ts";
import { thumbnail } from "./thumbnail.ts";

const FORMATS = { circle: "Circle", tflite: "TFLite", onnx: "ONNX", cir: "Text" };

const RUNTIMES: Options<Runtime> = [
  ["one", "ONE (.circle)"],
  ["litert", "LiteRT (.tflite)"],
  ["tflite-micro", "TFLite Micro (.tflite)"],
];

const LEVELS: Options<0 | 1 | 2> = [
  [0, "None"],
  [1, "-O1"],
  [2, "-O2"],
];

export function workflow(page: Page) {
  const { session } = page;
  const { newest } = session.history;
  const format = session.choices.formatFor(newest?.model.steps ?? []);
  const fileName = newest && `${stemFor(newest)}.${format}`;
  return html`
    <div class="workflow">
      <div class="stages">${filesStage(page)}${passesStage(page)}${precisionStage(page)}</div>
      <div class="result row">
        <div class="grow">
          <div class="clipped" title=${fileName ?? ""}><b>${fileName ?? "Nothing to save yet"}</b></div>
          <p class="note clipped">${newest && `${session.history.nameOf(newest)} · ${bytes(newest.size)}`}</p>
        </div>
        <button class=${newest?.model.quantization ? "primary" : ""} ?disabled=${!session.ready}
          @click=${() => newest && download(session, newest, format)}>Download</button>
      </div>
    </div>`;
}

function filesStage(page: Page) {
  const { session, arrivals } = page;
  const first = session.history.snapshots[0];
  const { samples, choices } = session;
  const facts =
    first && `${FORMATS[first.summary.format]} · ${counted(first.summary.operatorCount, "operator")}`;
  const useSamples = (files: File[]) => session.useSamples(named(files));
  const chooseRuntime = (runtime: Runtime) => page.act(() => Object.assign(choices, { runtime }));
  return html`
    <section>
      <div class="row">
        <h2 class="grow">Files</h2>
        <span class="folder picker">Folder of samples ›${fileInput("Folder", useSamples, { folder: true })}</span>
      </div>
      <div class="file">
        <span class="kind">Model</span>
        <b class="clipped">${first?.source.name ?? "Choose or drop a file"}</b>
        <span class="note clipped">${facts ?? ".circle, .tflite, .onnx or .cir"}</span>
        ${fileInput("Model", (files) => arrivals.model(files))}
      </div>
      <div class="file">
        <span class="kind">Data</span>
        <b class="clipped">${samples?.name ?? "Choose or drop samples"}</b>
        <span class="note clipped">${samples ? samplesFacts(samples) : ".npz, .h5, .zip or pictures"}</span>
        ${fileInput("Data", useSamples)}
        
      </div>
      ${[samples, session.testSamples].map((set) => set?.problem && html`<p class="note bad" role="alert">${set.problem}</p>`)}
      ${samples?.summary?.warnings.map((warning) => html`<p class="note warning">${warning}</p>`)}
      ${samples?.previews[0]?.thumbnail ? strip(page, samples) : nothing}
      ${samples?.pictures || session.testSamples?.pictures ? pictureSettings(page) : nothing}
      ${first?.summary.format === "onnx" ? onnxSettings(page, first.source.settings) : nothing}
      ${field("Target", dropDown("Target", RUNTIMES, choices.runtime, chooseRuntime))}
    </section>`;
}

function samplesFacts({ summary, pictures }: Samples): string {
  if (!summary) return "not read";
  return `${counted(summary.count, pictures ? "picture" : "sample")}${summary.labelled ? ", labelled" : ""}`;
}

function strip(page: Page, { previews }: Samples) {
  return html`
    <button class="strip" aria-label="Show the samples" @click=${() => page.show({ view: "samples" })}>
      ${previews.map(({ thumbnail: picture }) => thumbnail(picture))}
    </button>`;
}

function passesStage(page: Page) {
  const { session } = page;
  const { optimize } = session.choices;
  const chooseLevel = (level: 0 | 1 | 2) =>
    page.act(() => Object.assign(session.choices, { optimize: { level } }));
  const { passes = [], without = [] } = optimize;
  const departures = [
    passes.length && `+${count(passes.length)}`,
    without.length && `−${count(without.length)}`,
  ].filter(Boolean);
  const run = () => {
    session.optimize();
    page.show({ colouring: "changes" });
  };
  return html`
    <section>
      <div class="row">
        <h2 class="grow">Passes</h2>
        <button class="quiet" @click=${() => page.show({ tab: "passes" })}>
          ${departures.length > 0 ? `${departures.join(" ")} chosen` : "Choose"} ›
        </button>
      </div>
      <div class="row">
        <div class="grow">${segments("Level", LEVELS, optimize.level ?? 0, chooseLevel)}</div>
        <button ?disabled=${!session.ready || !session.choices.optimizes} @click=${run}>Optimize</button>
      </div>
    </section>`;
}

function precisionStage(page: Page) {
  const { session } = page;
  const { choices } = session;
  const reset = () => page.act(() => Object.assign(choices, { quantize: {} }));
  const lacksSamples = session.ready && !session.canQuantize;
  const run = () => {
    session.quantize();
    page.show({ colouring: "error", tab: "summary" });
  };
  return html`
    <section>
      <div class="row">
        <h2 class="grow">Precision</h2>
        ${Object.values(choices.quantize).some((value) => value !== undefined) ? html`<button class="quiet" @click=${reset}>Reset</button>` : nothing}
      </div>
      ${quantizeSettings(page)}
      <div class="row pinned">
        <p class="note grow">${lacksSamples ? "Add data, or leave the activations float." : nothing}</p>
        <button class=${session.history.newest?.model.quantization ? "" : "primary"} ?disabled=${!session.canQuantize}
          @click=${run}>Quantize</button>
      </div>
    </section>`;
}
