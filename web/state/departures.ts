// What the user can leave with.

import { type Format, type Recipe, type Step, toNpy, toNpz } from "../../wasm/index.ts";
import type { Selection } from "./history.ts";
import { writeLink } from "./link.ts";
import type { Session } from "./session.ts";
import type { Snapshot } from "./snapshot.ts";
import { saveFile, saveModel, stemOf } from "./transfer.ts";

/** A link holds a model as text up to this length, which chat programs and issue trackers still accept. */
const LONGEST_LINKED_TEXT = 16_000;
const REPORT_SAMPLES = 200;

/** The source's name, and what was done to it. */
export function stemFor({ source, model }: Snapshot): string {
  const kinds = new Set<string>(model.steps.map(({ step }) => step));
  const suffixes = { quantize: ".q", extract: ".cut", optimize: ".opt" };
  return stemOf(source.name) + (Object.entries(suffixes).find(([kind]) => kinds.has(kind))?.[1] ?? "");
}

export function recipeFor({ testSamples, choices }: Session, snapshot: Snapshot): Recipe {
  const { source, model, lineage } = snapshot;
  // The page always asks why passes declined, which changes no result.
  const steps = model.steps.map(
    (step): Step => (step.step === "optimize" ? { ...step, explain: undefined } : step),
  );
  const samples = lineage.find(({ calibration }) => calibration)?.calibration?.samples;
  return {
    version: 1,
    model: source.name,
    open: source.settings,
    data: samples?.name,
    testData: samples && testSamples?.name,
    steps,
    output: `${stemFor(snapshot)}.${choices.formatFor(steps)}`,
  };
}

/** `holdsModel` is false if whoever follows the link must bring the file. */
export async function linkFor(session: Session, snapshot: Snapshot) {
  const model = snapshot.source.url;
  const text = model ? undefined : await shortText(snapshot.original);
  const recipe = { ...recipeFor(session, snapshot), ...(text && { open: undefined }) };
  const href = writeLink(location.href, { model, text, data: session.samples?.provenance?.url }, recipe);
  return { href, holdsModel: Boolean(model || text) };
}

async function shortText({ source: { content }, summary, model }: Snapshot): Promise<string | undefined> {
  if (summary.format !== "cir") return undefined;
  const size = content instanceof Blob ? content.size : (content?.length ?? summary.weightBytes);
  if (size > LONGEST_LINKED_TEXT) return undefined;
  const text = await (content === undefined ? model.text() : new Blob([content]).text());
  return text.length <= LONGEST_LINKED_TEXT ? text : undefined;
}

export function download({ jobs }: Session, snapshot: Snapshot, format: Format): void {
  jobs.run("Saving", ({ signal }) => saveModel(snapshot.model, stemFor(snapshot), format, signal));
}

export function saveReport(session: Session, reference: Snapshot, snapshot: Snapshot): void {
  session.jobs.run("Writing the report", async (job) => {
    const options = { ...session.reading(), ...job, limit: REPORT_SAMPLES, report: true };
    const { report = "" } = await reference.model.compare(snapshot.model, options);
    saveFile(`${stemFor(snapshot)}.report.html`, report);
  });
}

/** Those that it was quantized from, or else new ones. */
export function saveStatistics(session: Session, snapshot: Snapshot): void {
  session.jobs.run("Saving statistics", async (job) => {
    const float = snapshot.unquantized;
    const known = float.hessians ?? snapshot.calibration?.statistics;
    const statistics =
      known ?? (await float.model.calibrate({ ...session.reading(session.samples), ...job }));
    saveFile(`${stemFor(float)}.stats.npz`, await statistics.save());
    if (!known) statistics.close();
  });
}

export function saveOutputs(session: Session, snapshot: Snapshot): void {
  session.jobs.run("Running", async (job) => {
    const outputs = await snapshot.model.runAll({ ...session.reading(), ...job });
    const arrays = Object.fromEntries(outputs.map((output, index) => [`output${index}`, output]));
    saveFile(`${stemFor(snapshot)}.outputs.npz`, toNpz(arrays));
  });
}

/** A constant in its stored type, or an activation as one sample gives it. */
export function saveTensor(session: Session, { snapshot, subgraph }: Selection, tensor: number): void {
  const { name, constant } = snapshot.layouts[subgraph].graph.tensors[tensor];
  const fileName = `${name.replace(/[^\w.-]+/g, "_").slice(-100) || "tensor"}.npy`;
  session.jobs.run("Saving", async (job) => {
    if (constant) return saveFile(fileName, toNpy(await snapshot.model.constant({ subgraph, tensor })));
    const [{ inputs }] = await snapshot.model.previewData(session.reading(), [0]);
    const part = await snapshot.model.extract({ outputs: [name] });
    try {
      const data = Object.fromEntries(
        part.inputs.map((input) => [
          input.name,
          inputs[snapshot.model.inputs.findIndex(({ name }) => name === input.name)],
        ]),
      );
      saveFile(fileName, toNpy((await part.runAll({ data, ...job }))[0]));
    } finally {
      part.close();
    }
  });
}
