// What an element shows: a model, the same after some steps, and what that cost.

import type { Comparison, DataOptions, OptimizeSettings, Step } from "../../wasm/index.ts";
import type { JobControl } from "../state/jobs.ts";
import { Snapshot, type Source } from "../state/snapshot.ts";
import { fetchFile } from "../state/transfer.ts";

/** The element's attributes, with URLs made absolute. */
export interface Request {
  src?: string;
  text?: string;
  passes?: string;
  data?: string;
  quantize?: string;
  weights?: string;
  pixels?: string;
}

export interface Demonstration {
  before: Snapshot;
  after: Snapshot;
  /** Between the two, if there are samples. */
  comparison?: Comparison;
}

export function stepsOf({ passes, quantize, weights, pixels }: Request): Step[] {
  const words = (passes ?? "O1")
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((word) => word.replace(/^-+/, ""));
  const isLevel = (word: string) => /^O[012]$/.test(word);
  const level = Number(words.findLast(isLevel)?.[1] ?? 0) as OptimizeSettings["level"];
  const steps: Step[] =
    words.length > 0 ? [{ step: "optimize", level, passes: words.filter((word) => !isLevel(word)) }] : [];
  if (quantize === undefined) return steps;
  const types = quantize === "weights" ? { weightsOnly: true } : { dtype: quantize || undefined };
  return [...steps, { step: "quantize", ...types, weights, pixels } as Step];
}

export async function demonstrate(request: Request, job: JobControl): Promise<Demonstration> {
  const { src, text = "" } = request;
  const [{ open }, file, data] = await Promise.all([
    import("../../wasm/index.ts"),
    src && fetchFile(src, job.signal),
    request.data && fetchFile(request.data, job.signal),
  ]);
  const source: Source = file
    ? { name: file.name, content: file, url: src }
    : { name: "model.cir", content: text };
  const before = await Snapshot.of(await open(file || text, { name: source.name }), "Original", source);
  let after = before;
  try {
    for (const step of stepsOf(request))
      after = await after.followedBy(await after.model.apply(step, { data: data || undefined, ...job }));
    const reading = { data, pixels: request.pixels, layers: false, ...job } as DataOptions;
    const comparison = data ? await before.model.compare(after.model, reading) : undefined;
    job.signal.throwIfAborted();
    return { before, after, comparison };
  } catch (error) {
    release(after);
    throw error;
  }
}

/** A model's file as text to edit: as it was written if it is text, and otherwise with all its constants. */
export async function sourceText(src: string): Promise<string> {
  const [{ open }, file] = await Promise.all([import("../../wasm/index.ts"), fetchFile(src)]);
  const model = await open(file);
  return (model.format === "cir" ? file.text() : model.text()).finally(() => model.close());
}

export function release(after?: Snapshot): void {
  for (const snapshot of after?.lineage ?? []) snapshot.close();
}

/** Without the indentation and blank lines that it has in a page's source. */
export function dedented(text: string): string {
  const lines = text.replace(/^\s*\n|\s+$/g, "").split("\n");
  const indent = lines.reduce(
    (least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least),
    Infinity,
  );
  return lines.map((line) => line.slice(indent)).join("\n");
}
