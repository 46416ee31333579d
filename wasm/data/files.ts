import { fail, inContext } from "../error.ts";
import { inNode, nodeModule } from "../platform.ts";

/** A file in a form that can be sent to a worker. A string is a path on disk. */
export interface FileReference {
  name: string;
  content: Blob | Uint8Array | string;
}

/** A file that is read in pieces, so that its size does not matter. */
export interface InputFile {
  name: string;
  size: number;
  /** A fresh copy of the bytes, shorter only at the end of the file. */
  read(offset: number, length: number): Uint8Array | Promise<Uint8Array>;
  /** It is in an archive: reading is asynchronous, and slow if it goes backwards. */
  archived?: boolean;
  /** Frees what reading holds until the next read, since an archive may have a great many files. */
  rest?(): void;
}

// Workers alone have this.
declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}

export function memoryFile(name: string, bytes: Uint8Array): InputFile {
  return { name, size: bytes.length, read: (at, length) => new Uint8Array(bytes.subarray(at, at + length)) };
}

// A browser takes milliseconds over each read of a Blob, however short.
const mostBytesAhead = 1 << 24;

/** Reads further and further ahead while reads follow each other. */
function readingAhead(readBlock: (offset: number, length: number) => Uint8Array, size: number) {
  let block: Uint8Array = new Uint8Array();
  let start = 0;
  return (offset: number, length: number) => {
    if (offset < start || offset + length > start + block.length) {
      const follows = offset >= start && offset <= start + block.length;
      block = readBlock(offset, Math.max(length, follows ? Math.min(8 * block.length, mostBytesAhead) : 0));
      start = offset;
    }
    const bytes = block.slice(offset - start, offset - start + length);
    if (offset + length >= size) block = new Uint8Array();
    return bytes;
  };
}

async function blobFile(name: string, blob: Blob): Promise<InputFile> {
  if (inNode) return memoryFile(name, new Uint8Array(await blob.arrayBuffer()));
  const reader = new FileReaderSync();
  const read = (at: number, length: number) =>
    new Uint8Array(reader.readAsArrayBuffer(blob.slice(at, at + length)));
  return { name, size: blob.size, read: readingAhead(read, blob.size) };
}

async function diskFile(name: string, path: string): Promise<InputFile> {
  const fs = await nodeModule("fs");
  const status = fs.statSync(path);
  if (!status.isFile()) return memoryFile(name, fs.readFileSync(path)); // a pipe can be read only once
  const read = (offset: number, length: number) => {
    const bytes = new Uint8Array(Math.max(0, Math.min(length, status.size - offset)));
    const descriptor = fs.openSync(path, "r");
    try {
      return bytes.subarray(0, fs.readSync(descriptor, bytes, 0, bytes.length, offset));
    } finally {
      fs.closeSync(descriptor);
    }
  };
  return { name, size: status.size, read };
}

export function openFile({ name, content }: FileReference): Promise<InputFile> {
  return inContext(name, () => {
    if (typeof content !== "string")
      return content instanceof Blob ? blobFile(name, content) : memoryFile(name, content);
    return inNode
      ? diskFile(name, content)
      : fail("a browser cannot read paths; pass a File, a Blob or bytes");
  });
}

export async function readExactly(file: InputFile, offset: number, length: number): Promise<Uint8Array> {
  if (length >= 2 ** 31) fail("it must be read whole, and is over the limit of 2 GiB");
  const bytes = offset + length <= file.size ? await file.read(offset, length) : undefined;
  return bytes?.length === length ? bytes : fail("the file is cut off; copy or save it again");
}

export function readAll(file: InputFile): Promise<Uint8Array> {
  return readExactly(file, 0, file.size);
}

export async function* pieces(file: InputFile, pieceBytes = 1 << 22): AsyncGenerator<Uint8Array> {
  for (let offset = 0; offset < file.size; offset += pieceBytes) {
    yield await readExactly(file, offset, Math.min(pieceBytes, file.size - offset));
  }
}

export function startsWith(bytes: Uint8Array, magic: string): boolean {
  return String.fromCharCode(...bytes.subarray(0, magic.length)) === magic;
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function concatenate(parts: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}
