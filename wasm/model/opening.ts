import type { FileReference } from "../data/files.ts";
import { referTo, referToFiles } from "../data/source.ts";
import { fail, inContext } from "../error.ts";
import { nodeModule } from "../platform.ts";
import { checkOptions, openSettings } from "../settings.ts";
import type { NamedFile } from "../types/data.ts";
import type { JobOptions } from "../types/jobs.ts";
import type { OpenSettings } from "../types/recipe.ts";
import { Model } from "./model.ts";

export interface OpenOptions extends OpenSettings, Pick<JobOptions, "signal"> {
  /** For messages. A File or URL brings its own. */
  name?: string;
  /** ONNX: the files that hold its external data. For a `file:` URL they are found beside it. */
  externalData?: (File | NamedFile)[];
}

export type ModelSource = Uint8Array | ArrayBuffer | Blob | URL | string;

/** The file, and the folder that it is in if it is on disk. */
async function locate(source: ModelSource, { name, signal }: OpenOptions): Promise<[FileReference, string?]> {
  if (typeof source === "string" && /^.*\.(circle|tflite|onnx|cir)$/i.test(source)) {
    fail(`${source}: a string is read as .cir text; pass the file's bytes, or its URL`);
  }
  if (!(source instanceof URL)) {
    const file = referTo(typeof source === "string" ? new TextEncoder().encode(source) : source, "model");
    return [{ ...file, name: name ?? file.name }];
  }
  if (source.protocol === "file:") {
    const [{ fileURLToPath }, { dirname }] = await Promise.all([nodeModule("url"), nodeModule("path")]);
    const path = fileURLToPath(source);
    return [{ name: name ?? path, content: path }, dirname(path)];
  }
  const response = await inContext(source.href, () => fetch(source, { signal }));
  if (!response.ok) fail(`${source.href}: the server answered ${response.status} ${response.statusText}`);
  return [{ name: name ?? source.href, content: await response.blob() }];
}

/** Reads Circle, TFLite, ONNX or `.cir` text, by content. A string is `.cir` text; a file on disk is a URL. */
export async function open(source: ModelSource, options: OpenOptions = {}): Promise<Model> {
  const settings = checkOptions(openSettings, options, ["name", "externalData"]);
  const [file, folder] = await locate(source, options);
  const neighbours = options.externalData ? referToFiles(options.externalData) : folder;
  return Model.make((thread) => thread.invoke("open", file, settings, neighbours), {
    signal: options.signal,
  });
}
