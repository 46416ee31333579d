// Results go to standard output, the rest to standard error. Nothing reaches either unescaped.
import { printable } from "../error.ts";
import type { JobOptions, Progress } from "../index.ts";

/** The command line is wrong, whatever the files hold. */
export class UsageError extends Error {}

export function print(...lines: string[]) {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

export function printJson(value: unknown) {
  for (const line of JSON.stringify(value, null, 2).split("\n")) print(line);
}

/** A message may go on in indented lines, as a list of what is unsupported does. */
export function warn(message: string) {
  for (const line of message.split(/\n(?= {2})/)) process.stderr.write(`${printable(line)}\n`);
}

/** Columns of figures are set flush right. */
export function printTable(rows: string[][], indent = "") {
  const cells = rows.map((row) => row.map(printable));
  const columns = (cells[0] ?? []).map((_, column) => ({
    width: cells.reduce((widest, row) => Math.max(widest, Math.min(row[column].length, 60)), 0),
    figures: column > 0 && cells.some((row) => /^-?\d[\d.e+-]* ?([a-zA-Z]{1,2}|[%×])?$/.test(row[column])),
  }));
  const aligned = (cell: string, { width, figures }: (typeof columns)[number]) =>
    figures ? cell.padStart(width) : cell.padEnd(width);
  for (const row of cells)
    print(`${indent}${row.map((cell, k) => aligned(cell, columns[k])).join("  ")}`.trimEnd());
}

/** 310712 is "311 kB" with the unit "B". */
export function quantity(value: number, unit = ""): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(value * 1.0005, 1)) / 3), 4);
  const prefix = ["", "k", "M", "G", "T"][power];
  return `${Number((value / 1000 ** power).toPrecision(3))} ${prefix}${unit}`.trim();
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

const secondsBetweenLogLines = 5;

/** Shows a bar on a terminal, and a line now and then in a log. */
export async function withProgress<T>(work: (job: JobOptions) => Promise<T>): Promise<T> {
  const { SingleBar } = (await import("cli-progress")).default;
  const format = "{stage} {bar} {value}/{total}, {eta_formatted} left";
  const look = { barCompleteChar: "█", barIncompleteChar: "░", barsize: 24 };
  const bar = new SingleBar({ format, ...look, clearOnComplete: true, linewrap: true });
  let shown: Progress | undefined;
  let logged = performance.now();
  const onProgress = (progress: Progress) => {
    const { stage, done, total } = progress;
    if (process.stderr.isTTY) {
      if (stage === shown?.stage && total === shown.total) return bar.update(done);
      bar.stop();
      bar.start(total, done, { stage: printable(stage) });
      shown = progress;
    } else if (performance.now() - logged > 1000 * secondsBetweenLogLines) {
      warn(`${stage} ${done}/${total}`);
      logged = performance.now();
    }
  };
  try {
    return await work({ onProgress, onWarning: warn });
  } finally {
    bar.stop();
  }
}
