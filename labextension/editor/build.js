// Bundles the editor into the hub's static files, with the licence of each package in the bundle.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const OUTPUT = "../spawner/hubslice_spawner/web/static/editor";

function licenceOf(folder) {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  if (!file) throw new Error(`${name} has no licence file to ship with the editor`);
  return `${name} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8").trim()}\n`;
}

const { metafile } = await build({
  entryPoints: ["editor/editor.ts"],
  outdir: OUTPUT,
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  metafile: true,
  banner: { js: "/*! Includes CodeMirror. LICENSES.txt, beside this file, has the licences. */" },
});
const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const licences = [...new Set(folders)].sort().map(licenceOf);
writeFileSync(`${OUTPUT}/LICENSES.txt`, licences.join(`\n${"-".repeat(80)}\n\n`));
