import { fail, inContext } from "../error.ts";
import { inNode, nodeModule } from "../platform.ts";
import { type InputFile, openFile, readAll } from "./files.ts";

/** ONE's list file: a sample on each line, with a path for each input. */
export async function readList(list: InputFile, inputCount: number): Promise<InputFile[][]> {
  if (!inNode) fail("a browser cannot follow the paths of a list file; choose the folder instead");
  const [fs, path] = await Promise.all([nodeModule("fs"), nodeModule("path")]);
  // Paths start at the working directory, as in ONE, or else at the list.
  const open = (name: string) =>
    openFile({ name, content: fs.existsSync(name) ? name : path.resolve(path.dirname(list.name), name) });

  const samples = [];
  const lines = new TextDecoder().decode(await readAll(list)).split(/\r\n?|\n/);
  for (const [index, line] of lines.map((text) => text.trim()).entries()) {
    if (!line || line.startsWith("#")) continue;
    const words = inputCount === 1 ? [line] : (line.match(/"[^"]*"|\S+/g) ?? []);
    const names = words.map((word) => word.replace(/^"(.*)"$/, "$1"));
    samples.push(await inContext(`line ${index + 1}`, () => Promise.all(names.map(open))));
  }
  return samples;
}
