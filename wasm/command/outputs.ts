// A command's files are written at its very end, all of them or none: each under a temporary name, and then
// renamed. Until then Ctrl-C needs no handler, so it works at once, even in the middle of the engine's work.
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fail, inContext } from "../error.ts";
import { breathe } from "../platform.ts";

type Write = (piece: Uint8Array | string) => Promise<void>;
export type Content = Uint8Array | string | ((write: Write) => Promise<void>);

export interface Output {
  path: string;
  content: Content;
  /** Otherwise its folder must exist. */
  makesFolder?: boolean;
}

const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** To call before the work, so that a slip in the path does not waste it. */
export function expectWritable(path: string): Promise<void> {
  return inContext(path, () => {
    const existing = fs.statSync(path, { throwIfNoEntry: false });
    if (existing?.isDirectory()) fail("this is a folder; name a file");
    if (!fs.existsSync(dirname(path))) fail("its folder does not exist");
    fs.accessSync(existing ? path : dirname(path), fs.constants.W_OK);
  });
}

async function fill(path: string, flags: string, content: Content): Promise<number> {
  const descriptor = fs.openSync(path, flags);
  let size = 0;
  const write: Write = async (piece) => {
    fs.writeFileSync(descriptor, piece);
    size += Buffer.byteLength(piece);
    await breathe();
  };
  try {
    await (typeof content === "function" ? content(write) : write(content));
  } finally {
    fs.closeSync(descriptor);
  }
  return size;
}

/** Gives the size of each. */
export async function writeOutputs(outputs: Output[]): Promise<number[]> {
  const renames: [temporary: string, target: string][] = [];
  const newFolders: string[] = [];
  const clearAway = () => {
    for (const path of [...renames.map(([temporary]) => temporary), ...newFolders]) {
      fs.rmSync(path, { recursive: true, force: true });
    }
  };
  const interrupt = (signal: NodeJS.Signals) => {
    clearAway();
    process.kill(process.pid, signal);
  };
  const stage = async ({ path, content, makesFolder }: Output) => {
    const newFolder = makesFolder && fs.mkdirSync(dirname(resolve(path)), { recursive: true });
    if (newFolder) newFolders.push(newFolder);
    const existing = fs.statSync(path, { throwIfNoEntry: false });
    if (existing && !existing.isFile()) return fill(path, "w", content); // a device or pipe must not be replaced
    const target = existing ? fs.realpathSync(path) : path;
    const temporary = join(dirname(target), `.circlet-${crypto.randomUUID()}.tmp`);
    renames.push([temporary, target]);
    fs.writeFileSync(temporary, "", { flag: "wx" });
    if (existing) fs.chmodSync(temporary, existing.mode);
    return fill(temporary, "r+", content);
  };

  for (const signal of signals) process.once(signal, interrupt);
  try {
    const sizes = [];
    for (const output of outputs) sizes.push(await inContext(output.path, () => stage(output)));
    for (const [temporary, target] of renames) fs.renameSync(temporary, target);
    return sizes;
  } catch (error) {
    clearAway();
    throw error;
  } finally {
    for (const signal of signals) process.off(signal, interrupt);
  }
}
