import { fail } from "../error.ts";
import type { Elements, Tensor } from "../types/tensors.ts";
import { bytesOf } from "./files.ts";

/** A tensor as the engine takes and gives it: little-endian bytes, or strings. */
export interface Packed {
  /** An element type, or "raw" for the bytes of an input, or "picture" for a JPEG or PNG file. */
  type: string;
  shape: number[];
  data: Uint8Array | string[];
}

/** An array whose elements are read when they are needed. */
export interface LazyArray {
  key: string;
  type: string;
  shape: number[];
  read(first: number, count: number): Promise<Packed["data"]>;
}

/** Each element type with NumPy's code for it. Where two share a class, that class means the first. */
export const elementTypes = {
  float32: { code: "f4", class: Float32Array },
  float64: { code: "f8", class: Float64Array },
  int8: { code: "i1", class: Int8Array },
  int16: { code: "i2", class: Int16Array },
  int32: { code: "i4", class: Int32Array },
  int64: { code: "i8", class: BigInt64Array },
  uint8: { code: "u1", class: Uint8Array },
  uint16: { code: "u2", class: Uint16Array },
  uint32: { code: "u4", class: Uint32Array },
  uint64: { code: "u8", class: BigUint64Array },
  bool: { code: "b1", class: Uint8Array },
  float16: { code: "f2", class: Uint16Array },
  complex64: { code: "c8", class: Float32Array },
  complex128: { code: "c16", class: Float64Array },
} as Record<string, { code: string; class: new (buffer: ArrayBuffer) => Elements }>;

export function typeOfCode(code: string): string | undefined {
  return Object.keys(elementTypes).find((type) => elementTypes[type].code === code);
}

export function elementBytes(type: string): number {
  return Number(elementTypes[type]?.code.slice(1) ?? 1);
}

export function elementCount(shape: number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

export function isTensor(value: unknown): value is Tensor {
  return Array.isArray(Object(value).shape) && "data" in Object(value);
}

/** Shares the tensor's memory. */
export function pack(tensor: Tensor): Packed {
  if (!isTensor(tensor)) fail("a tensor is an object { shape, data }, with a typed array as its data");
  const { shape, data } = tensor;
  if (Array.isArray(data)) {
    if (data.every((item) => typeof item === "string")) return { type: "string", shape, data };
    return pack({ shape, data: Float64Array.from(data, Number) });
  }
  const isOf = (type: string) => data instanceof elementTypes[type].class;
  const stated = tensor.type && tensor.type in elementTypes && isOf(tensor.type) ? tensor.type : undefined;
  const type = stated ?? Object.keys(elementTypes).find(isOf) ?? "uint8";
  if (data?.byteLength !== elementCount(shape) * elementBytes(type)) {
    fail(`a tensor of shape [${shape.join(", ")}] has ${elementCount(shape)} elements, not ${data?.length}`);
  }
  return { type, shape, data: bytesOf(data) };
}

/** Takes over the bytes, which must have their buffer to themselves. */
export function unpack({ type, shape, data }: Packed): Tensor {
  if (Array.isArray(data) || !(type in elementTypes)) return { type, shape, data };
  return { type, shape, data: new elementTypes[type].class(data.buffer as ArrayBuffer) };
}

export function arrayInMemory(key: string, { type, shape, data }: Packed): LazyArray {
  const width = elementBytes(type);
  return {
    key,
    type,
    shape,
    read: async (first, count) => data.slice(first * width, (first + count) * width),
  };
}

export async function readWhole(array: LazyArray): Promise<Packed> {
  return { type: array.type, shape: array.shape, data: await array.read(0, elementCount(array.shape)) };
}
