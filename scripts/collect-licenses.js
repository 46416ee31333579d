// Writes licenses.txt into the package and the site: the licence texts of all code that they bundle.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const notices = readFileSync("THIRD-PARTY.md", "utf8");

// The npm packages that the notices name, and what those depend on.
const packages = new Set(Array.from(notices.matchAll(/^\| `(.+?)`/gm), (row) => row[1]));
for (const name of packages) {
  const { dependencies = {} } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8"));
  for (const dependency of Object.keys(dependencies)) packages.add(dependency);
}

const emscripten = execFileSync("em-config", ["EMSCRIPTEN_ROOT"], { encoding: "utf8" }).trim();
const files = [
  ["Circlet, FlatBuffers and Highway", "LICENSE"],
  ["Emscripten", join(emscripten, "LICENSE")],
  ["musl", join(emscripten, "system/lib/libc/musl/COPYRIGHT")],
  ["libc++", join(emscripten, "system/lib/libcxx/LICENSE.TXT")],
  ...[...packages].flatMap((name) =>
    readdirSync(`node_modules/${name}`, { encoding: "utf8", recursive: true })
      .filter((path) => /(^|\/)licen[cs]e[^/]*$/i.test(path) && !path.includes("node_modules"))
      .map((path) => [name, `node_modules/${name}/${path}`]),
  ),
];

const text = [
  notices,
  ...files.map(([name, path]) => `===== ${name} =====\n\n${readFileSync(path, "utf8")}`),
];
for (const folder of ["dist", "dist/site"]) writeFileSync(join(folder, "licenses.txt"), text.join("\n\n"));
