type Colour = [light: string, dark: string];

/** What a box's colour says: its kind, how it changed, or how much error it has. */
export const TONES = {
  plain: { fill: ["#ffffff", "#1f232c"], line: ["#c3c8d2", "#434a59"] },
  weighted: { fill: ["#e9edff", "#232b4d"], line: ["#7f8fe8", "#6675cf"] },
  port: { fill: ["#e9ebef", "#2b303b"], line: ["#e9ebef", "#2b303b"] },
  removed: { fill: ["#fde8e7", "#452326"], line: ["#d9534d", "#e0706b"] },
  added: { fill: ["#def5e6", "#173a28"], line: ["#2c9a5b", "#4cba7c"] },
  changed: { fill: ["#e0f0fd", "#16334a"], line: ["#2f8ad1", "#58a9e8"] },
  slight: { fill: ["#fff8dc", "#37321c"], line: ["#d9bd4f", "#8f7f38"] },
  marked: { fill: ["#ffe0b8", "#503418"], line: ["#e08a1e", "#d58a2f"] },
  severe: { fill: ["#ffbfb5", "#65251f"], line: ["#cf3c2b", "#f0715f"] },
} satisfies Record<string, { fill: Colour; line: Colour }>;

export type Tone = keyof typeof TONES;

/** The scene's style sheet. A page follows its theme; a file is light, since few viewers know light-dark(). */
export function sceneStyle(medium: "page" | "file"): string {
  const paint = ([light, dark]: Colour) => (medium === "page" ? `light-dark(${light},${dark})` : light);
  const paper = paint(["#f7f8fa", "#12141a"]);
  return [
    `.paper{fill:${paper}}`,
    `text{font:10.5px ui-monospace,"SF Mono",Menlo,Consolas,"DejaVu Sans Mono",monospace;text-anchor:middle;fill:${paint(["#4a5160", "#b4bbc9"])}}`,
    `.title{font-size:12px;font-weight:600;fill:${paint(["#171a21", "#eceef3"])}}`,
    `.shape{text-anchor:start;font-size:10px;paint-order:stroke;stroke:${paper};stroke-width:5px;stroke-linejoin:round}`,
    `.wire{fill:none;stroke-width:1.2px;stroke:${paint(["#9aa1af", "#5d6576"])}}`,
    ".mark{font-size:9.5px;font-weight:600}",
    `.direct{stroke-dasharray:3 5;opacity:.4}`,
    ...Object.entries(TONES).map(
      ([tone, { fill, line }]) => `.${tone}{fill:${paint(fill)};stroke:${paint(line)}}`,
    ),
  ].join("");
}
