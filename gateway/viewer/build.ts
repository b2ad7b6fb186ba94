// Builds `dist/`, which is committed so that `cargo install` needs no Node.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const root = import.meta.dirname;

/** The text of each file of `dist/`, by name. */
export function buildViewer(): Record<string, string> {
  const { outputFiles, metafile } = buildSync({
    absWorkingDir: root,
    entryPoints: { viewer: "src/main.tsx" },
    outdir: "dist",
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox120", "safari17.5"],
    // Preact has React's API at a tenth of its size.
    alias: { react: "preact/compat", "react-dom": "preact/compat" },
    // The Markdown parser's build for browsers decodes entities through `innerHTML`. That for workers has a table.
    conditions: ["worker"],
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const output = (name: string): string => outputFiles.find(({ path }) => path.endsWith(name))!.text;
  return {
    "index.html": readFileSync(join(root, "src/index.html"), "utf8"),
    "viewer.js": output("viewer.js") + licenceNotices(Object.keys(metafile.inputs)),
    "viewer.css": output("viewer.css"),
  };
}

/** A comment with the licence of every package that a bundled file came from. */
function licenceNotices(inputs: string[]): string {
  const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const namesByLicence = new Map<string, string[]>();
  for (const directory of [...packages].sort()) {
    const name = directory.split("node_modules/").at(-1)!;
    const file = readdirSync(join(root, directory)).find((file) => /^licen[cs]e/i.test(file))!;
    const licence = readFileSync(join(root, directory, file), "utf8")
      .replaceAll("\r", "")
      .trim();
    namesByLicence.set(licence, [...(namesByLicence.get(licence) ?? []), name]);
  }
  const notices = [...namesByLicence].map(([licence, names]) => `${names.join("\n")}\n\n${licence}`);
  return `/*! This file includes these libraries.\n\n${notices.join("\n\n---\n\n")}\n*/\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [name, text] of Object.entries(buildViewer())) writeFileSync(join(root, "dist", name), text);
}
