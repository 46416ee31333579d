// Files from a URL, and files to the user's disk.

import type { Format, Model } from "../../wasm/index.ts";

export async function fetchFile(url: string, signal?: AbortSignal): Promise<File> {
  const response = await fetch(url, { signal }).catch(() => {
    throw new Error(
      `${url} could not be fetched: check the address, and that its server allows other sites (CORS)`,
    );
  });
  if (!response.ok) throw new Error(`${url} could not be fetched (HTTP ${response.status})`);
  return new File(
    [await response.blob()],
    new URL(url, document.baseURI).pathname.split("/").at(-1) || "model",
  );
}

/** Reads text as Windows may have saved it, and names the file in any error. */
export async function parseFile<Parsed>(file: File, parse: (text: string) => Parsed): Promise<Parsed> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return parse(new TextDecoder({ 255: "utf-16le", 254: "utf-16be" }[bytes[0]]).decode(bytes));
  } catch (error) {
    throw new Error(`${file.name}: ${(error as Error).message}`);
  }
}

export function saveFile(name: string, content: Blob | Uint8Array | string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content as BlobPart], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Piece by piece, so that a large model is never one array. */
export async function saveModel(
  model: Model,
  stem: string,
  format: Format,
  signal?: AbortSignal,
): Promise<void> {
  const pieces: Blob[] = [];
  await model.saveInPieces(format, (piece) => {
    signal?.throwIfAborted();
    pieces.push(new Blob([piece as BlobPart]));
  });
  saveFile(`${stem}.${format}`, new Blob(pieces));
}

/** A file's name without its suffix. */
export function stemOf(name: string): string {
  return name.replace(/\.[^.]*$/, "");
}
