// The command's options, made from the tables of settings and from the optimiser's passes.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { OptimizeSettings, Pass } from "../index.ts";
import { expectation, flagOf, optimizeSettings, pick, type Setting } from "../settings.ts";

export type Flags = Record<string, unknown>;

const placeholders: Record<string, string> = {
  count: "N",
  number: "X",
  name: "NAME",
  config: "QCONF.json",
  dimensions: "NAME=N,…",
  targetSqnr: "DB",
  sizeBudget: "BYTES",
};

/** Commas part the items, but for those after a backslash. */
export function splitList(text: string): string[] {
  return text.split(/(?<!\\),/).map((item) => item.replaceAll("\\,", ","));
}

/** The value that a word on a command line or in a .cfg file stands for. */
export function parseWord(setting: Setting, word: string): unknown {
  const { kind } = setting;
  if (kind === "name" || kind === "object") return word;
  const text = word.trim().toLowerCase();
  const value =
    typeof kind === "string" ? Number(text || Number.NaN) : kind.find((choice) => String(choice) === text);
  const expected = expectation(setting, value);
  if (expected) throw new InvalidArgumentError(`It must be ${expected}.`);
  return value;
}

function optionsFor(key: string, setting: Setting): Option[] {
  const { kind, list, help } = setting;
  const flag = key === "level" ? "-O" : `--${flagOf(key)}`;
  if (kind === "switch") return [new Option(flag, help)];
  if (kind === "either")
    return [new Option(flag, help), new Option(`--no-${flagOf(key)}`, `the opposite of ${flag}`)];
  const placeholder =
    typeof kind === "string"
      ? (placeholders[key] ?? placeholders[kind])
      : kind.length > 3
        ? "CHOICE"
        : kind.join("|");
  const choices = placeholder === "CHOICE" ? `; one of ${(kind as string[]).join(", ")}` : "";
  const option = new Option(
    `${flag} <${placeholder}${list && kind === "number" ? "..." : ""}>`,
    help + choices,
  );
  const parse = (word: string, earlier: unknown[] = []) =>
    list
      ? [...earlier, ...splitList(word).map((item) => parseWord(setting, item))]
      : parseWord(setting, word);
  return [option.argParser(parse as never)];
}

export function addSettings(command: Command, heading: string, table: Record<string, Setting>) {
  for (const [key, setting] of Object.entries(table)) {
    for (const option of optionsFor(key, setting)) command.addOption(option.helpGroup(`${heading}:`));
  }
}

const passGroup = "Passes:";

export function addPasses(command: Command, passes: Pass[], hidden: boolean) {
  for (const { name, summary, argument } of passes) {
    const option = new Option(argument ? `--${name} <${argument}>` : `--${name}`, summary);
    command.addOption(option.helpGroup(passGroup).hideHelp(hidden));
  }
}

/** Undefined if neither a level nor a pass was asked for. */
export function optimizeSettingsOf(command: Command): OptimizeSettings | undefined {
  const flags = command.opts();
  const passes: string[] = [...(flags.passes ?? [])];
  for (const option of command.options.filter(({ helpGroupHeading }) => helpGroupHeading === passGroup)) {
    const value = flags[option.attributeName()];
    if (value !== undefined) passes.push(value === true ? option.name() : `${option.name()}=${value}`);
  }
  const wanted = passes.length > 0 || flags.O !== undefined || command.name() === "optimize";
  const given = { ...flags, level: flags.O, passes: passes.length > 0 ? passes : undefined };
  return wanted ? pick(optimizeSettings, given) : undefined;
}

/** ONE writes --input_type and --O1, so a flag may have either dashes or underscores. */
export function respell(words: string[], command: Command): string[] {
  const plain = (flag: string) => flag.replaceAll("_", "-");
  const spellings = new Map(command.options.map(({ long = "" }) => [plain(long), long]));
  return words.map((word) =>
    word.replace(/^--(O\d)$/, "-$1").replace(/^--[\w-]+/, (flag) => spellings.get(plain(flag)) ?? flag),
  );
}
