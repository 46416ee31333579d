import { fail } from "../error.ts";
import { onPage } from "../platform.ts";
import type { DataSource, NamedFile } from "../types/data.ts";
import type { Sample } from "../types/tensors.ts";
import { isTensor, type Packed, pack } from "./arrays.ts";
import { bytesOf, type FileReference } from "./files.ts";

export type KeyedArrays = [key: string, array: Packed][];

/** Data in a form that can be sent to a worker. */
export type DataReference = { file: FileReference } | { folder: FileReference[] } | { groups: KeyedArrays[] };

/** A string is a path. A page hands its worker a Blob, which is not copied again and outlives the worker. */
export function referTo(source: Blob | ArrayBufferView | ArrayBuffer | string, name: string): FileReference {
  if (typeof source === "string") return { name: source, content: source };
  if (source instanceof Blob) return { name: (source as File).name ?? name, content: source };
  if (!ArrayBuffer.isView(source) && !(source instanceof ArrayBuffer))
    fail(`${name}: expected bytes or a Blob`);
  const bytes = ArrayBuffer.isView(source) ? bytesOf(source) : new Uint8Array(source);
  return { name, content: onPage ? new Blob([bytes as BlobPart]) : bytes };
}

export function referToFiles(files: (File | NamedFile)[]): FileReference[] {
  return files.map((item) =>
    item instanceof Blob
      ? { name: item.webkitRelativePath || item.name, content: item }
      : { name: item.path, content: item.file },
  );
}

export function keyedArrays(sample: Sample): KeyedArrays {
  if (isTensor(sample)) return [["input0", pack(sample)]];
  if (Array.isArray(sample)) return sample.map((tensor, index) => [`input${index}`, pack(tensor)]);
  return Object.entries(sample).map(([key, tensor]) => [key, pack(tensor)]);
}

function isFile(item: unknown): item is File | NamedFile {
  return item instanceof Blob || Object(item).file instanceof Blob;
}

export function referToData(data: DataSource, inputCount: number): DataReference {
  if (data == null) fail("there are no samples; pass them as `data`");
  if (
    typeof data === "string" ||
    data instanceof Blob ||
    data instanceof ArrayBuffer ||
    ArrayBuffer.isView(data)
  ) {
    return { file: referTo(data, "data") };
  }
  if (!(Symbol.iterator in data)) return { groups: [keyedArrays(data as Sample)] };
  const items = [...data];
  if (items.length > 0 && items.every(isFile)) return { folder: referToFiles(items) };
  // For a model with one input, a list of tensors is a list of samples.
  if (inputCount > 1 && items.every(isTensor)) return { groups: [keyedArrays(items)] };
  return { groups: (items as Sample[]).map(keyedArrays) };
}
