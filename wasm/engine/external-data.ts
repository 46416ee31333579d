import type { FileReference } from "../data/files.ts";
import { fail, inContext } from "../error.ts";
import { nodeModule } from "../platform.ts";

/** Finds a file that an ONNX model names, among the given files or in its folder, and never outside that. */
export async function findExternalFile(
  neighbours: FileReference[] | string,
  name: string,
): Promise<FileReference> {
  if (typeof neighbours !== "string") {
    const last = (path: string) => path.split("/").at(-1);
    const found =
      neighbours.find((file) => file.name === name) ??
      neighbours.find((file) => last(file.name) === last(name));
    return (
      found ?? fail(`its weights are in the file ${JSON.stringify(name)}; give that file with the model`)
    );
  }
  const [fs, path] = await Promise.all([nodeModule("fs"), nodeModule("path")]);
  return inContext(`external data ${JSON.stringify(name)}`, () => {
    const expectWithin = (folder: string, file: string) => {
      const way = path.relative(folder, file);
      if (way.split(path.sep)[0] === ".." || path.isAbsolute(way))
        fail("it is outside the model's folder; copy it there");
      return file;
    };
    const file = fs.realpathSync(expectWithin(neighbours, path.resolve(neighbours, name)));
    return { name, content: expectWithin(fs.realpathSync(neighbours), file) };
  });
}
