// ONE's HDF5 data sets, loaded on demand: /value/<sample>/<input>.
import { Dataset, File, Group, ready } from "h5wasm";
import { type LazyArray, typeOfCode } from "../data/arrays.ts";
import { type InputFile, memoryFile, readAll } from "../data/files.ts";
import { fail } from "../error.ts";

const [integerClass, floatClass, enumClass] = [0, 1, 8];
let mounted = 0;

/** Shows the file to the library, which then reads only what it needs. */
async function mount(source: InputFile): Promise<string> {
  const file = source.archived ? memoryFile(source.name, await readAll(source)) : source;
  const { FS } = await ready;
  const path = `/${mounted++}.h5`;
  FS.writeFile(path, "");
  const node = FS.lookupPath(path, {}).node as unknown as { usedBytes: number; stream_ops: object };
  const read = (_: unknown, heap: Int8Array, at: number, length: number, position: number) => {
    const bytes = file.read(position, length) as Uint8Array;
    heap.set(bytes, at);
    return bytes.length;
  };
  Object.assign(node, { usedBytes: file.size, stream_ops: { ...node.stream_ops, read } });
  return path;
}

function guarded<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (Object(error).name === "CircletError") throw error;
    return fail("the HDF5 file is damaged or cut off; copy or save it again");
  }
}

export async function openHdf5(source: InputFile) {
  const library = await ready;
  library.activate_throwing_error_handler();
  const path = await mount(source);
  const file = guarded(() => new File(path, "r"));
  const root = guarded(() => file.get("value"));
  if (!(root instanceof Group)) fail("there is no group /value; ONE's layout is /value/<sample>/<input>");
  const raw = guarded(() => "rawData" in root.attrs);

  const openArray = (sample: number, input: number): LazyArray => {
    const dataset = root.get(`${sample}/${input}`);
    if (!(dataset instanceof Dataset)) fail(`/value/${sample}/${input} is missing; inputs are named 0, 1…`);
    const { type: kind, size, signed, shape, total_size } = dataset.metadata;
    const letter = { [integerClass]: signed ? "i" : "u", [floatClass]: "f", [enumClass]: "b" }[kind];
    const type = typeOfCode(`${letter}${size}`) ?? fail(`${dataset.path} does not hold numbers`);
    const width = raw ? 1 : size;
    const read = async (first: number, count: number) => {
      const address = library._malloc(size * total_size) || fail(`${dataset.path} is too large`);
      try {
        guarded(() =>
          library.get_dataset_data(file.file_id, dataset.path, null, null, null, BigInt(address)),
        );
        return library.HEAPU8.slice(address + first * width, address + (first + count) * width);
      } finally {
        library._free(address);
      }
    };
    const key = `input${input}`;
    return raw
      ? { key, type: "raw", shape: [size * total_size], read }
      : { key, type, shape: shape ?? [], read };
  };
  const openSample = (sample: number) => {
    const group = root.get(String(sample));
    if (!(group instanceof Group)) fail(`/value/${sample} is missing; samples are named 0, 1… without gaps`);
    return group.keys().map((_, input) => openArray(sample, input));
  };
  return {
    count: guarded(() => root.keys().length),
    arrays: (sample: number) => guarded(() => openSample(sample)),
    close() {
      file.close();
      library.FS.unlink(path);
    },
  };
}
