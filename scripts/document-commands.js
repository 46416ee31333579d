// Prints docs/commands.md, from the built command: node scripts/document-commands.js > docs/commands.md
import { createProgram } from "../dist/node/program.js";

const cell = (text) => text.replaceAll("|", "\\|");
const table = (options) => [
  "| Option | Meaning |",
  "|---|---|",
  ...options.map(({ flags, description }) => `| \`${cell(flags)}\` | ${cell(description)} |`),
];

const shared = new Map();
const sections = createProgram().commands.map((command) => {
  const groups = new Map();
  for (const option of command.options) {
    const name = option.helpGroupHeading?.replace(":", "") ?? "";
    groups.set(name, [...(groups.get(name) ?? []), option]);
  }
  const common = ["Samples", "Optimiser", "Opening ONNX"].filter((name) => groups.has(name));
  for (const name of common) shared.set(name, groups.get(name));
  const links = common.map((name) => `[${name}](#${name.toLowerCase().replace(" ", "-")})`).join(", ");
  const own = [...groups].flatMap(([name, options]) => (common.includes(name) ? [] : options));
  const usage = `\`circlet ${command.name()} ${command.usage()}\``;
  const more = links && ` It also takes the options under ${links}.`;
  return [`## ${command.name()}`, "", usage, "", `${command.description()}.${more}`, "", ...table(own)].join(
    "\n",
  );
});

console.log(`<!-- Written by scripts/document-commands.js. -->

# Commands

\`\`\`sh
circlet inspect model.circle
circlet quantize model.circle -O1 --data pictures/ --pixels 0..255 -o small.circle
circlet compare model.circle small.circle --data samples.npz
\`\`\`

- A file's content decides how it is read, and the suffix of \`-o\` how it is written.
- Results go to standard output, progress and diagnostics to standard error.
- The exit status is 0 when done, 1 for bad input or a failed check, and 2 for wrong usage.
- A command that fails or is interrupted writes no file, and leaves an existing one as it was.
- A flag may have dashes or underscores. A list is given with commas or by repeating its flag; \`\\,\` is a comma within a name.

${sections.join("\n\n")}

${Array.from(shared, ([name, options]) => [`## ${name}`, "", ...table(options)].join("\n")).join("\n\n")}`);
