// The syntax of Python's configparser, as onecc sets it up. INI libraries for Node lack its "key: value",
// continued lines, [DEFAULT] and %(key)s. Sections and keys are taken in any letter case.
import { fail } from "../../error.ts";

export type Section = Map<string, string>;

const deepestSubstitution = 10;
const longestValue = 1 << 20;

function readSections(text: string): Map<string, Section> {
  const sections = new Map<string, Section>();
  let section: Section | undefined;
  let last: { key: string; indent: number } | undefined;
  for (const [index, whole] of text.split(/\r\n?|\n/).entries()) {
    const refuse = (problem: string) => fail(`line ${index + 1}: ${problem}`);
    const line = whole.replace(/(^|\s)[#;].*/s, "").trim();
    if (!line) continue;
    const indent = whole.search(/\S/);
    const heading = /^\[(.+)\]$/.exec(line)?.[1].trim().toLowerCase();
    if (section && last && indent > last.indent) {
      if (/^[\w-]+\s*=/.test(line))
        refuse(`its indent makes it a part of the value of ${last.key}; remove the indent`);
      section.set(last.key, `${section.get(last.key)}\n${line}`.trim());
    } else if (heading) {
      if (sections.has(heading)) refuse(`[${heading}] stands twice`);
      [section, last] = [new Map(), undefined];
      sections.set(heading, section);
    } else {
      const at = line.search(/[=:]/);
      if (!section || at < 1)
        return refuse(section ? "expected key=value" : "expected a section, such as [onecc]");
      last = { key: line.slice(0, at).trim().toLowerCase(), indent };
      if (section.has(last.key)) refuse(`${last.key} stands twice in its section`);
      section.set(last.key, line.slice(at + 1).trim());
    }
  }
  return sections;
}

/** Each value is worked out once, so values that double one another cost no more than their length. */
function substitute(section: Section, heading: string): Section {
  const done: Section = new Map();
  const resolve = (key: string, depth: number): string => {
    const refuse = (problem: string) => fail(`[${heading}] ${problem}`);
    if (depth > deepestSubstitution) refuse(`%(${key})s refers to itself`);
    const written = section.get(key) ?? refuse(`has no key for %(${key})s`);
    const replace = (_: string, name?: string) => (name ? resolve(name.toLowerCase(), depth + 1) : "%");
    const value = done.get(key) ?? written.replace(/%(?:%|\(([^()]+)\)s)/g, replace);
    done.set(key, value.length > longestValue ? refuse(`${key} is too long`) : value);
    return value;
  };
  return new Map(Array.from(section.keys(), (key) => [key, resolve(key, 0)]));
}

export interface Cfg {
  /** With the defaults, and without empty values. */
  section(heading: string): Section | undefined;
  /** The keys that [DEFAULT] gives to every section, whether or not they mean something there. */
  inherited: string[];
}

export function parseCfg(text: string): Cfg {
  const sections = readSections(text);
  const defaults = sections.get("default") ?? new Map();
  const section = (heading: string) => {
    const own = sections.get(heading);
    return (
      own && new Map([...substitute(new Map([...defaults, ...own]), heading)].filter(([, value]) => value))
    );
  };
  return { section, inherited: [...defaults.keys()] };
}

/** ONE reads booleans in three ways, in one of which "False" is true. Here there is one. */
export function parseBoolean(key: string, value: string): boolean {
  if (/^(1|y|yes|true|on)$/i.test(value)) return true;
  return /^(0|n|no|false|off)$/i.test(value) ? false : fail(`${key} must be True or False, not ${value}`);
}
