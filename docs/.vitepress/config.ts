import { defineConfig } from "vitepress";

// Where the site is served from. The playground's URLs are relative, but VitePress needs to know.
const site: string = process.env.SITE_BASE ?? "/";

const pages = (titles: Record<string, string>): { link: string; text: string }[] =>
  Object.entries(titles).map(([name, text]) => ({ link: `/${name}`, text }));

export default defineConfig({
  title: "Circlet",
  description: "Optimise, calibrate and quantize Circle, TFLite and ONNX models",
  base: `${site}manual/`,
  outDir: "../dist/site/manual",
  cacheDir: "../build/manual",
  metaChunk: true,
  head: [
    ["script", { type: "module", src: `${site}element.js` }],
    ["link", { rel: "icon", href: `${site}icon.svg` }],
  ],
  markdown: { languageAlias: { cir: "python" } },
  vue: {
    template: {
      compilerOptions: {
        isCustomElement: (tag: string) => tag === "circlet-playground",
        // Vue would otherwise join the lines of a model.
        isPreTag: (tag: string) => tag === "pre" || tag === "circlet-playground",
      },
    },
  },
  themeConfig: {
    // A link that leaves the manual must not go through its router.
    nav: [{ text: "Playground", link: "/../", target: "_self" }],
    search: { provider: "local" },
    sidebar: [
      {
        text: "Guides",
        items: pages({
          quantize: "Quantize your model",
          accuracy: "Why accuracy dropped",
          "four-bit": "Four-bit weights",
          playground: "The playground",
          onnx: "ONNX models",
          "from-one": "Coming from ONE",
          shards: "Large data sets",
          embedding: "Embedding",
        }),
      },
      {
        text: "Reference",
        items: pages({
          commands: "Commands",
          api: "JavaScript API",
          data: "Data",
          recipe: "Recipes",
          formats: "Model files",
          "text-format": "The .cir format",
          operators: "Operators",
          passes: "Passes",
          quantization: "Quantization",
          canonical: "The canonical dialect",
          limits: "Limits",
          speed: "Speed",
        }),
      },
      { text: "Developing", items: pages({ architecture: "Architecture", testing: "Building and testing" }) },
    ],
  },
});
