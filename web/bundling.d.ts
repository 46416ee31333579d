// What build.js provides.

declare module "*.css" {
  const text: string;
  export default text;
}

/** The playground's address, from that of element.js. */
declare const PLAYGROUND: string;
