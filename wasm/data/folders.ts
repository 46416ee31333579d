import { fail } from "../error.ts";
import { nodeModule } from "../platform.ts";
import { type InputFile, openFile } from "./files.ts";

export const pictureName = /\.(jpe?g|jfif|png)$/i;
const arrayName = /\.(np[yz]|h5|hdf5|zip)$/i;
const otherPictureName = /\.(bmp|gif|webp|heic|heif|avif|tiff?|p[pg]m)$/i;
const documentName =
  /\.(txt|md|csv|json|xml|ya?ml|html|pdf|log|py|sh|cfg|lst)$|(^|\/)(readme|licen[cs]e)[^/]*$/i;
const systemName =
  /(^|\/)(\.[^/.][^/]*|__MACOSX|@eaDir)(\/|$)|(^|\/)(thumbs\.db|desktop\.ini|Icon\r)$|:Zone\.Identifier$/i;

export function isSystemFile(path: string): boolean {
  return systemName.test(path);
}

/** The files below a folder on disk, named by their paths from there. Links are followed, once each. */
export async function listFolder(root: string): Promise<InputFile[]> {
  const fs = await nodeModule("fs");
  const files: InputFile[] = [];
  const seen = new Set([fs.realpathSync(root)]);
  const folders = [""];
  for (const folder of folders) {
    for (const entry of fs.readdirSync(`${root}/${folder}`).filter((name) => !isSystemFile(name))) {
      const name = folder + entry;
      const path = `${root}/${name}`;
      const status = fs.statSync(path, { throwIfNoEntry: false }) ?? fail(`${name}: the link leads nowhere`);
      if (status.isFile()) files.push(await openFile({ name, content: path }));
      if (status.isDirectory() && !seen.has(fs.realpathSync(path))) {
        seen.add(fs.realpathSync(path));
        folders.push(`${name}/`);
      }
    }
  }
  return files;
}

/** Pictures if there are any, else arrays, else raw files; sorted by name, and without stray files. */
export function sampleFiles(folder: InputFile[]): { files: InputFile[]; warnings: string[] } {
  const candidates = folder
    .filter(({ name }) => !isSystemFile(name) && !documentName.test(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const named = (pattern: RegExp) => candidates.filter(({ name }) => pattern.test(name));
  const files = [named(pictureName), named(arrayName)].find((found) => found.length > 0);
  const unreadable = named(otherPictureName);
  if (!files && unreadable.length > 0) fail(`${unreadable[0].name}: only JPEG and PNG pictures can be read`);
  if (!files) return { files: candidates, warnings: [] };

  const chosen = new Set(files);
  const skipped = candidates.filter((file) => !chosen.has(file));
  const kind = pictureName.test(files[0].name) ? "JPEG or PNG pictures" : "arrays";
  const warning = `skipped what is not ${kind}: ${skipped[0]?.name}${skipped.length > 1 ? ` and ${skipped.length - 1} more` : ""}`;
  return { files, warnings: skipped.length > 0 ? [warning] : [] };
}

/** Each file's class: the folder at which the paths part, provided that every file is in one. */
export function classFolders(files: InputFile[]): string[] | undefined {
  const folders = files.map(({ name }) => name.split("/").slice(0, -1));
  for (let depth = 0; folders.length > 0 && folders.every((path) => depth < path.length); depth++) {
    if (folders.some((path) => path[depth] !== folders[0][depth])) return folders.map((path) => path[depth]);
  }
}

/** In label order: sorted by name, as in Keras and torchvision, unless they are numbered from 0 without gaps. */
export function classesOf(folders: string[]): string[] {
  const names = new Set(folders);
  const numbered = Array.from(names, (_, label) => String(label));
  return numbered.every((name) => names.has(name)) ? numbered : [...names].sort();
}
