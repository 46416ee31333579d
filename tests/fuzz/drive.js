// drive.js TARGET CORPUS SEEDS [-option=value...]: a mutation fuzzer for the JavaScript readers, with
// libFuzzer's arguments. In place of coverage, it keeps each input that is refused in new words.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { seeded } from "../../examples/shapes/draw.js";
import { refusals } from "./attempt.js";

const [target, corpus, seeds, ...flags] = process.argv.slice(2);
const given = Object.fromEntries(flags.map((flag) => flag.slice(1).split("=")));
const options = { runs: Infinity, max_total_time: Infinity, seed: Date.now(), ...given };
const { fuzz } = await import(`./${target}_fuzzer.js`);

const random = seeded(Number(options.seed));
const below = (limit) => Math.floor(random() * limit);
const pick = (items) => items[below(items.length)];
const inputs = [seeds, corpus].flatMap((folder) =>
  readdirSync(folder).map((name) => readFileSync(join(folder, name), "latin1")),
);

const values = [
  "0",
  "-1",
  "1.5",
  "65536",
  "4294967296",
  "1e99",
  "null",
  "true",
  "[]",
  "{}",
  '""',
  '"__proto__"',
];
const words = ["\0\0\0\0", "\xff\xff\xff\xff", "\xff\xff\xff\x7f", "\0\0\0\x80", "\x01\0", "\xff\xff"];

function mutate(text) {
  const at = below(text.length + 1);
  const splice = (removed, added) => text.slice(0, at) + added + text.slice(at + removed);
  const [word, other] = [pick(words), pick(inputs)];
  const token = () => pick(other.match(/"[^"]*"|\w+/g) ?? values);
  const swapped = (pattern, by) => text.slice(0, at) + text.slice(at).replace(pattern, () => by);
  return pick([
    () => splice(1, String.fromCharCode(below(256))),
    () => splice(word.length, word),
    () => splice(1 + below(8), ""),
    () => splice(0, other.slice(below(other.length)).slice(0, 1 + below(40))),
    () => swapped(/\d+|"[^"]*"|\[.*?\]/, pick(values)),
    () => swapped(/"[^"]*"|\w+/, token()),
    () => text.slice(0, at),
  ])();
}

// Left behind if the process dies or hangs.
const current = `${target}-last-input`;
let runs = 0;
for (; runs < options.runs && process.uptime() < options.max_total_time; runs++) {
  let text = pick(inputs);
  for (let edits = 1 + below(2); edits > 0; edits--) text = mutate(text);
  writeFileSync(current, text, "latin1");
  const known = refusals.size;
  await fuzz(Buffer.from(text, "latin1"));
  // Messages that quote the input are never the same twice.
  if (refusals.size === known || inputs.length > 2000) continue;
  inputs.push(text);
  writeFileSync(join(corpus, String(inputs.length)), text, "latin1");
}
rmSync(current);
console.log(`${runs} runs, refused in ${refusals.size} ways`);
