// Reads zip archives (APPNOTE 6.3, with Zip64) through their central directory, one entry at a time.
// Nothing is ever unpacked to disk, so an entry's name is only a name.
import portable from "crc-32";
import { fail } from "../error.ts";
import { inNode, nodeModule } from "../platform.ts";
import { type InputFile, pieces, readExactly, viewOf } from "./files.ts";

const endSignature = 0x06054b50;
const end64LocatorSignature = 0x07064b50;
const entrySignature = 0x02014b50;
const overflowed = 0xffffffff;
const stored = 0;
const deflated = 8;
// A browser inflates a whole piece at once, and it may grow a thousandfold.
const packedPieceBytes = 1 << 17;

interface Inflater {
  next(): Promise<{ value?: Uint8Array }>;
  return?(): Promise<unknown>;
}

async function inflate(file: InputFile): Promise<Inflater> {
  const source = pieces(file, packedPieceBytes);
  if (inNode) {
    const [{ pipeline }, zlib] = await Promise.all([nodeModule("stream"), nodeModule("zlib")]);
    return pipeline(source, zlib.createInflateRaw({ chunkSize: 1 << 18 }), () => {})[Symbol.asyncIterator]();
  }
  const pull = async (controller: ReadableStreamDefaultController) => {
    const { done, value } = await source.next();
    if (done) controller.close();
    else controller.enqueue(value);
  };
  const reader = new ReadableStream({ pull }).pipeThrough(new DecompressionStream("deflate-raw")).getReader();
  return { next: () => reader.read(), return: () => reader.cancel() };
}

/** Holds one piece of the inflated bytes. Reading backwards starts again. */
function inflatedFile(packed: InputFile, size: number): InputFile {
  let stream: Inflater | undefined;
  let piece: Uint8Array = new Uint8Array();
  let start = 0;
  const rest = () => {
    stream?.return?.().catch(() => {});
    [stream, piece, start] = [undefined, new Uint8Array(), 0];
  };
  const read = async (offset: number, length: number) => {
    const bytes = new Uint8Array(Math.max(0, Math.min(length, size - offset)));
    if (offset < start) rest();
    stream ??= await inflate(packed);
    for (let filled = 0; filled < bytes.length; ) {
      const part = piece.subarray(offset + filled - start, offset + bytes.length - start);
      bytes.set(part, filled);
      filled += part.length;
      if (filled === bytes.length) break;
      const next = await stream.next().catch(() => undefined);
      start += piece.length;
      piece = next?.value ?? fail("the compressed data is damaged; copy or save the archive again");
    }
    if (offset + length >= size) rest();
    return bytes;
  };
  return { name: packed.name, size, read, rest, archived: true };
}

/** Fails at the file's end, if it has been read in order and its bytes are not those that were saved. */
function checksummed(file: InputFile, saved: number): InputFile {
  let [checked, checksum] = [0, 0];
  const read = async (offset: number, length: number) => {
    const bytes = await file.read(offset, length);
    if (offset <= checked && checked < offset + bytes.length) {
      // Node has its own from 20.15 on, which is three times as fast.
      const { crc32 = portable.buf } = inNode ? await nodeModule("zlib") : {};
      checksum = crc32(bytes.subarray(checked - offset), checksum) >>> 0;
      checked = offset + bytes.length;
    }
    if (checked === file.size && checksum !== saved)
      fail(`the checksum of ${file.name} is wrong; copy or save the archive again`);
    return bytes;
  };
  return { ...file, read };
}

async function readDirectory(archive: InputFile): Promise<Uint8Array> {
  const tailBytes = Math.min(archive.size, 0xffff + 42);
  const tail = viewOf(await readExactly(archive, archive.size - tailBytes, tailBytes));
  let end = tailBytes - 22;
  while (end >= 0 && tail.getUint32(end, true) !== endSignature) end--;
  if (end < 0) fail("the archive is cut off; copy or save it again");
  if (end < 20 || tail.getUint32(end - 20, true) !== end64LocatorSignature) {
    return readExactly(archive, tail.getUint32(end + 16, true), tail.getUint32(end + 12, true));
  }
  const end64 = viewOf(await readExactly(archive, Number(tail.getBigUint64(end - 12, true)), 56));
  return readExactly(archive, Number(end64.getBigUint64(48, true)), Number(end64.getBigUint64(40, true)));
}

/** The unpacked size, packed size and offset. Those that overflow 32 bits stand in extra field 1. */
function extentOf(entry: DataView, extra: DataView): number[] {
  let at = 0;
  while (at + 4 <= extra.byteLength && extra.getUint16(at, true) !== 1)
    at += 4 + extra.getUint16(at + 2, true);
  at += 4;
  return [24, 20, 42].map((field) => {
    const value = entry.getUint32(field, true);
    if (value !== overflowed || at + 8 > extra.byteLength) return value;
    at += 8;
    return Number(extra.getBigUint64(at - 8, true));
  });
}

function openEntry(archive: InputFile, name: string, entry: DataView, extra: DataView): InputFile {
  const [size, packedSize, header] = extentOf(entry, extra);
  const method = entry.getUint16(10, true);
  if (entry.getUint16(8, true) & 1) fail("the archive has a password; unpack it first");
  if (method !== stored && method !== deflated)
    fail("the archive is not compressed with Deflate; unpack it first");
  let start: number | undefined;
  const read = async (offset: number, length: number) => {
    if (start === undefined) {
      const local = viewOf(await readExactly(archive, header, 30));
      start = header + 30 + local.getUint16(26, true) + local.getUint16(28, true);
    }
    return archive.read(start + offset, Math.max(0, Math.min(length, packedSize - offset)));
  };
  const packed = { name, size: packedSize, read, archived: true };
  return checksummed(method === stored ? packed : inflatedFile(packed, size), entry.getUint32(16, true));
}

/** The files of an archive, named by their paths in it. */
export async function zipEntries(archive: InputFile): Promise<InputFile[]> {
  const directory = await readDirectory(archive);
  const files: InputFile[] = [];
  for (let at = 0; at < directory.length; ) {
    const entry = viewOf(directory.subarray(at, at + 46));
    if (entry.byteLength < 46 || entry.getUint32(0, true) !== entrySignature) fail("the archive is damaged");
    const nameEnd = at + 46 + entry.getUint16(28, true);
    const extraEnd = nameEnd + entry.getUint16(30, true);
    const name = new TextDecoder().decode(directory.subarray(at + 46, nameEnd));
    const extra = viewOf(directory.subarray(nameEnd, extraEnd));
    if (!name.endsWith("/")) files.push(openEntry(archive, name, entry, extra));
    at = extraEnd + entry.getUint16(32, true);
  }
  const unpacked = files.reduce((sum, { size }) => sum + size, 0);
  if (unpacked > Math.max(2 ** 30, 100 * archive.size)) {
    fail(
      `it unpacks to ${Math.round(unpacked / 1e6)} MB, over the limit of 1 GiB or 100 times its size; save it uncompressed`,
    );
  }
  return files;
}
