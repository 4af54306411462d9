// node build.js FOLDER [SOURCE.cpp]
//
// Bundles the page into FOLDER, which `tilewright ui --page FOLDER` can serve, and writes the same files as a C++
// source for the program to carry. The packages are those of the current directory, so that CMake can keep its own
// in the build tree.
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const sources = join(dirname(fileURLToPath(import.meta.url)), "src");
const requireHere = /** @type {(name: "esbuild") => typeof import("esbuild")} */ (
  createRequire(resolve("package.json"))
);

/** @type {import("esbuild").Plugin} */
const packagesFromHere = {
  name: "packages from the current directory",
  setup(build) {
    build.onResolve({ filter: /^[@a-z]/ }, ({ path, kind, resolveDir }) =>
      resolveDir.startsWith(sources) ? build.resolve(path, { kind, resolveDir: resolve(".") }) : undefined,
    );
  },
};

/** @param {string[]} inputs the bundle's source files */
function licencesOf(inputs) {
  const packages = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const notices = [...packages].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    if (file === undefined) throw new Error(`${folder} has no licence file`);
    return `== ${folder.replace(/^.*node_modules\//, "")}\n\n${readFileSync(join(folder, file), "utf8").trim()}\n`;
  });
  return ["The workbench's page includes these packages.\n", ...notices].join("\n");
}

/** @param {string} path */
function cppEntry(path) {
  const bytes = readFileSync(path);
  const lines = (bytes.toString("latin1").match(/[^]{1,2000}/g) ?? [""]).map((line) =>
    line.replace(/[^ -~]|["\\?]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`),
  );
  return `    {"${basename(path)}", {"${lines.join('"\n"')}", ${bytes.length}}},\n`;
}

const [folder = "dist", cppFile] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });
const { metafile } = await requireHere("esbuild").build({
  entryPoints: { app: join(sources, "main.tsx") },
  outdir: folder,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".woff2": "file" },
  assetNames: "[name]",
  metafile: true,
  logLevel: "warning",
  plugins: [packagesFromHere],
});
const copied = ["index.html", "icon.svg"];
for (const name of copied) copyFileSync(join(sources, name), join(folder, name));
writeFileSync(join(folder, "licences.txt"), licencesOf(Object.keys(metafile.inputs)));

if (cppFile !== undefined) {
  const names = [...copied, "licences.txt", ...Object.keys(metafile.outputs).map((path) => basename(path))];
  const entries = names.map((name) => cppEntry(join(folder, name)));
  writeFileSync(
    cppFile,
    `// Written by web/build.js.
#include "server/page.h"

std::span<const tw::server::PageFile> tw::server::page_files() {
  static constexpr PageFile kFiles[] = {
${entries.join("")}  };
  return kFiles;
}
`,
  );
}
