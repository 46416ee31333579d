// Every kind of data becomes a series of parts, each of them arrays that hold one sample or many.
// Opening reads only headers. The core decides how the arrays fit the model's inputs.
import type { openHdf5 } from "../decoders/hdf5.ts";
import type { Arrangement, Layout } from "../engine/calls.ts";
import { fail, inContext } from "../error.ts";
import { inNode, nodeModule } from "../platform.ts";
import type { DataSummary } from "../types/data.ts";
import { arrayInMemory, elementCount, type LazyArray, type Packed, pack } from "./arrays.ts";
import { type InputFile, openFile, readExactly, startsWith } from "./files.ts";
import { classesOf, classFolders, isSystemFile, listFolder, pictureName, sampleFiles } from "./folders.ts";
import { readList } from "./lists.ts";
import { npyMagic, openNpy, openNpz } from "./npy.ts";
import type { DataReference } from "./source.ts";
import { zipEntries } from "./zip.ts";

/** A sample as it is stored: not yet decoded, resized or converted. */
export interface StoredSample {
  /** The name of the data that it is from. */
  source: string;
  name: string;
  inputs: Packed[];
  labels?: Packed;
}

/** What reading needs of the engine. */
export interface DataContext {
  inputCount: number;
  arrange(arrays: Omit<LazyArray, "read">[]): Layout;
  /** Fails if these are the first bytes of something that is known not to be data. */
  refuseOtherFiles(head: Uint8Array): void;
  openHdf5: typeof openHdf5;
}

const sampleLimit = 1e7;

interface Part {
  first: number;
  read(index: number): Promise<Omit<StoredSample, "source">>;
}

async function arrayOfFile(file: InputFile, key: string): Promise<LazyArray> {
  if (/\.npy$/i.test(file.name)) return openNpy(file, key);
  const type = pictureName.test(file.name) ? "picture" : "raw";
  return { key, type, shape: [file.size], read: (first, count) => readExactly(file, first, count) };
}

async function sampleOf(arrays: LazyArray[], layout: Layout, index: number) {
  const read = async ({ array, shape }: Layout["inputs"][number]) => {
    const count = elementCount(shape);
    return { type: arrays[array].type, shape, data: await arrays[array].read(index * count, count) };
  };
  const inputs = [];
  for (const input of layout.inputs) inputs.push(await read(input));
  return { inputs, labels: layout.labels && (await read(layout.labels)) };
}

export class DataSet {
  readonly summary: DataSummary = { count: 0, labelled: true, pictures: false, classes: [], warnings: [] };
  /** How one array would hold all the samples. */
  arrangement: Arrangement = "single";
  readonly #context: DataContext;
  readonly #parts: Part[] = [];
  readonly #closers: (() => void)[] = [];
  #name = "data";

  private constructor(context: DataContext) {
    this.#context = context;
  }

  static async open(data: DataReference, context: DataContext): Promise<DataSet> {
    const set = new DataSet(context);
    if ("file" in data) set.#name = data.file.name;
    await inContext(set.#name, async () => {
      await set.#add(data);
      if (set.summary.count === 0) fail("there are no samples in it");
    });
    return set;
  }

  read(index: number): Promise<StoredSample> {
    let [low, high] = [0, this.#parts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.#parts[middle].first <= index) low = middle;
      else high = middle - 1;
    }
    const { first, read } = this.#parts[low];
    return inContext(this.#name, async () => ({ source: this.#name, ...(await read(index - first)) }));
  }

  close() {
    for (const close of this.#closers) close();
  }

  async #add(data: DataReference) {
    if ("groups" in data) {
      for (const [index, group] of data.groups.entries()) {
        const name = data.groups.length > 1 ? `sample ${index}` : this.#name;
        await inContext(name, () =>
          this.#addArrays(
            name,
            group.map(([key, array]) => arrayInMemory(key, array)),
          ),
        );
      }
    } else if ("folder" in data) {
      await this.#addFolder(await Promise.all(data.folder.map(openFile)));
    } else if (await isFolder(data.file.content)) {
      await this.#addFolder(await listFolder(data.file.content as string));
    } else {
      await this.#addFile(await openFile(data.file));
    }
  }

  async #addFile(file: InputFile) {
    const head = await file.read(0, 512);
    if (startsWith(head, npyMagic)) return this.#addArrays(file.name, [await openNpy(file)]);
    if (startsWith(head, "\x89HDF")) return this.#addHdf5(file);
    if (startsWith(head, "PK")) return this.#addArchive(file);
    if (file.size === 0) fail("the file is empty");
    if (/\.(np[yz]|h5|hdf5|zip)$/i.test(file.name)) {
      this.#context.refuseOtherFiles(head);
      fail("its content is not what its suffix says; copy or save it again");
    }
    if (!pictureName.test(file.name) && !/\.(raw|bin|dat)$/i.test(file.name)) {
      this.#context.refuseOtherFiles(head);
      if (head.every((byte) => byte > 8)) return this.#addList(file);
    }
    this.#addArrays(file.name, [await arrayOfFile(file, "input0")]);
  }

  async #addArchive(archive: InputFile) {
    const entries = (await zipEntries(archive)).filter(({ name }) => !isSystemFile(name));
    if (entries.some(({ name }) => name.endsWith("data.pkl")))
      fail("this is a PyTorch file; save arrays with numpy.savez");
    const isNpz = !/\.zip$/i.test(archive.name) && entries.every(({ name }) => name.endsWith(".npy"));
    if (isNpz) this.#addArrays(archive.name, await openNpz(entries));
    else if (archive.archived) fail("this is an archive within an archive; unpack it first");
    else await this.#addFolder(entries);
  }

  async #addFolder(folder: InputFile[]) {
    const { files, warnings } = sampleFiles(folder);
    const folders = classFolders(files);
    const classes = classesOf(folders ?? []);
    const labels = new Map(classes.map((name, label) => [name, label]));
    Object.assign(this.summary, { classes, warnings });
    for (const [index, file] of files.entries()) {
      await inContext(file.name, async () => {
        if (/\.(npz|h5|hdf5|zip)$/i.test(file.name)) return this.#addFile(file);
        this.#addArrays(
          file.name,
          [await arrayOfFile(file, "input0")],
          folders && labels.get(folders[index]),
        );
      });
    }
  }

  async #addList(list: InputFile) {
    for (const files of await readList(list, this.#context.inputCount)) {
      const name = files.map((file) => file.name).join(" ");
      await inContext(name, async () =>
        this.#addArrays(
          name,
          await Promise.all(files.map((file, input) => arrayOfFile(file, `input${input}`))),
        ),
      );
    }
  }

  async #addHdf5(file: InputFile) {
    const { count, arrays, close } = await this.#context.openHdf5(file);
    this.#closers.push(close);
    const layOut = (index: number) =>
      inContext(`/value/${index}`, () => {
        const found = arrays(index);
        const layout = this.#context.arrange(found);
        if (layout.count !== 1) fail(`it holds ${layout.count} samples, but each group must hold one`);
        return [found, layout] as const;
      });
    if (count === 0) return;
    this.#addPart(count, (await layOut(0))[1].arrangement, false, async (index) => ({
      name: `${file.name}: sample ${index}`,
      ...(await sampleOf(...(await layOut(index)), 0)),
    }));
  }

  #addArrays(name: string, arrays: LazyArray[], label?: number) {
    const layout = this.#context.arrange(arrays.map(({ key, type, shape }) => ({ key, type, shape })));
    this.summary.pictures ||= arrays.some(({ type }) => type === "picture");
    this.#addPart(
      layout.count,
      layout.arrangement,
      label !== undefined || !!layout.labels,
      async (index) => ({
        name: layout.count > 1 ? `${name}: sample ${index}` : name,
        ...(await inContext(name, () => sampleOf(arrays, layout, index))),
        ...(label !== undefined && { labels: pack({ shape: [], data: Int32Array.of(label) }) }),
      }),
    );
  }

  #addPart(count: number, arrangement: Arrangement, labelled: boolean, read: Part["read"]) {
    if (count === 0) return;
    this.#parts.push({ first: this.summary.count, read });
    this.summary.count += count;
    if (this.summary.count > sampleLimit)
      fail("it is over the limit of ten million samples; use a part of it");
    this.summary.labelled &&= labelled;
    this.arrangement = arrangement === "single" && this.summary.count > 1 ? "batched" : arrangement;
  }
}

async function isFolder(content: unknown): Promise<boolean> {
  return inNode && typeof content === "string" && (await nodeModule("fs")).statSync(content).isDirectory();
}
