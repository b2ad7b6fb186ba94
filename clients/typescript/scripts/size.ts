// Prints the size of the client as an app would ship it.
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

/** Bytes of one export with all that it imports: bundled and minified by esbuild, then gzipped at level 9. */
export function gzippedBytes(name: string): number {
  const { outputFiles } = buildSync({
    stdin: { contents: `export { ${name} } from "../src/index.ts";`, resolveDir: import.meta.dirname },
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
  });
  return gzipSync(outputFiles[0]!.contents, { level: 9 }).length;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const name of ["createSession", "createClient"]) console.log(`${name}: ${gzippedBytes(name)} bytes`);
}
