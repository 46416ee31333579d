// Models and text files on disk.
import { readFileSync } from "node:fs";
import { extname } from "node:path";
import { pathToFileURL } from "node:url";
import { fail, inContext, reason } from "../error.ts";
import { type Format, type Model, type OpenSettings, open } from "../index.ts";
import { parseJson } from "../recipe.ts";
import type { Output } from "./outputs.ts";
import { warn } from "./terminal.ts";

export async function openModel(path: string, settings?: OpenSettings): Promise<Model> {
  const model = await open(pathToFileURL(path), { ...settings, name: path });
  for (const warning of model.warnings) warn(`${path}: ${warning}`);
  return model;
}

export function formatOf(path: string): Format | undefined {
  return (["circle", "tflite", "cir"] as const).find(
    (format) => extname(path).toLowerCase() === `.${format}`,
  );
}

export function modelOutput(path: string, model: Model): Output {
  return { path, content: (write) => model.saveInPieces(formatOf(path) ?? "circle", write) };
}

export function jsonOutput(path: string, value: unknown): Output {
  return { path, content: `${JSON.stringify(value, null, 2)}\n` };
}

/** An error is about the first file, unless it names one of the others. */
export async function blaming<T>(files: (string | undefined)[], work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const message = reason(error);
    return fail(files.some((file) => message.startsWith(`${file}:`)) ? message : `${files[0]}: ${message}`);
  }
}

export function readText(path: string): Promise<string> {
  return inContext(path, () => {
    const text = new TextDecoder().decode(readFileSync(path));
    return text.includes("\0") ? fail("this is not UTF-8 text; if it is UTF-16, save it as UTF-8") : text;
  });
}

export function readJson(path: string): Promise<Record<string, unknown>> {
  return inContext(path, async () => parseJson(await readText(path)));
}
