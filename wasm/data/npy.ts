// NumPy's .npy format, versions 1 to 3, and .npz, which is a zip archive of such files.
import { zipSync } from "fflate";
import { fail, inContext } from "../error.ts";
import { elementCount, elementTypes, type LazyArray, type Packed, typeOfCode } from "./arrays.ts";
import {
  bytesOf,
  concatenate,
  type InputFile,
  memoryFile,
  readAll,
  readExactly,
  startsWith,
  viewOf,
} from "./files.ts";

export const npyMagic = "\x93NUMPY";

async function readHeader(file: InputFile) {
  const lead = await file.read(0, 12);
  if (!startsWith(lead, npyMagic) || lead.length < 12)
    fail("this is not an .npy file; save it with numpy.save");
  const [start, length] =
    lead[6] === 1 ? [10, viewOf(lead).getUint16(8, true)] : [12, viewOf(lead).getUint32(8, true)];
  const text = new TextDecoder().decode(await readExactly(file, start, Math.min(length, 1 << 16)));
  const element = /['"]descr['"]\s*:\s*['"]([<>|=]?)(\w)(\d*)/.exec(text);
  const sizes = /['"]shape['"]\s*:\s*\(([\d\s,L]*)\)/.exec(text);
  if (!element || !sizes) fail("the array is damaged, or has named fields; save a plain array of numbers");
  return {
    kind: element[2],
    size: Number(element[3]),
    bigEndian: element[1] === ">",
    fortran: /['"]fortran_order['"]\s*:\s*True/.test(text),
    shape: (sizes[1].match(/\d+/g) ?? []).map(Number),
    offset: start + length,
  };
}

/** Turns big-endian numbers of the given width into little-endian ones, in place. */
function swapBytes(bytes: Uint8Array, width: number): Uint8Array {
  for (let start = 0; start < bytes.length; start += width) {
    for (let low = start, high = start + width - 1; low < high; low++, high--) {
      const byte = bytes[low];
      bytes[low] = bytes[high];
      bytes[high] = byte;
    }
  }
  return bytes;
}

/** Reorders elements whose first axis varies fastest. */
function toRowMajor(bytes: Uint8Array, shape: number[], width: number): Uint8Array {
  const result = new Uint8Array(bytes.length);
  const strides = shape.map((_, axis) => elementCount(shape.slice(0, axis)) * width);
  const index = shape.map(() => 0);
  for (let to = 0, from = 0; to < result.length; to += width) {
    for (let byte = 0; byte < width; byte++) result[to + byte] = bytes[from + byte];
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return result;
}

/** Strings are padded with zeros to one width: code points for kind U, bytes for kind S. */
function toStrings(bytes: Uint8Array, kind: string, width: number): string[] {
  return Array.from({ length: bytes.length / width }, (_, index) => {
    const item = bytes.slice(index * width, (index + 1) * width);
    const points =
      kind === "U" && Array.from(new Uint32Array(item.buffer), (point) => String.fromCodePoint(point));
    return (points ? points.join("") : new TextDecoder().decode(item)).replace(/\0+$/, "");
  });
}

export async function openNpy(file: InputFile, key = ""): Promise<LazyArray> {
  const { kind, size, bigEndian, fortran, shape, offset } = await readHeader(file);
  file.rest?.();
  if (kind === "O") fail("the array holds Python objects; save numbers of one shape and type instead");
  const type = "US".includes(kind)
    ? "string"
    : (typeOfCode(kind + size) ?? fail(`arrays of ${kind}${size} cannot be read`));
  const width = kind === "U" ? 4 * size : size;
  const length = elementCount(shape) * width;
  if (offset + length > file.size) fail("the array is cut off; copy or save it again");

  let elements: InputFile = { ...file, size: length, read: (at, count) => file.read(offset + at, count) };
  // In Fortran order a sample's elements are spread over the whole file.
  if (fortran) elements = memoryFile(file.name, toRowMajor(await readAll(elements), shape, width));
  const read = async (first: number, count: number) => {
    const bytes = await readExactly(elements, first * width, count * width);
    if (bigEndian) swapBytes(bytes, { U: 4, c: size / 2 }[kind] ?? size);
    return type === "string" ? toStrings(bytes, kind, width) : bytes;
  };
  return { key, type, shape, read };
}

export async function openNpz(entries: InputFile[]): Promise<LazyArray[]> {
  const arrays = [];
  for (const entry of entries) {
    arrays.push(await inContext(entry.name, () => openNpy(entry, entry.name.replace(/\.npy$/i, ""))));
  }
  return arrays;
}

function fromStrings(strings: string[]): [code: string, bytes: Uint8Array] {
  const items = strings.map((item) => Array.from(item, (character) => character.codePointAt(0) ?? 0));
  const width = items.reduce((widest, item) => Math.max(widest, item.length), 1);
  const points = new Uint32Array(items.length * width);
  for (const [index, item] of items.entries()) points.set(item, index * width);
  return [`U${width}`, bytesOf(points)];
}

export function writeNpy({ type, shape, data }: Packed): Uint8Array {
  const [code, bytes] = Array.isArray(data) ? fromStrings(data) : [elementTypes[type]?.code, data];
  if (!code) fail(`NumPy has no type for ${type}`);
  const order = /^[biu]1$/.test(code) ? "|" : "<";
  const sizes = shape.length === 1 ? `${shape[0]},` : shape.join(", ");
  const fields = `{'descr': '${order}${code}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const text = `${fields.padEnd(Math.ceil((fields.length + 11) / 64) * 64 - 11)}\n`;
  const header = `${npyMagic}\x01\x00${String.fromCharCode(text.length & 255, text.length >> 8)}${text}`;
  return concatenate([Uint8Array.from(header, (character) => character.charCodeAt(0)), bytes]);
}

export function writeNpz(arrays: [key: string, array: Packed][]): Uint8Array {
  const files = Object.fromEntries(arrays.map(([key, array]) => [`${key}.npy`, writeNpy(array)]));
  // A fixed date, so that the same arrays give the same bytes.
  return zipSync(files, { level: 0, mtime: new Date(2000, 0, 1) });
}
