// A plugin that ships the licences of the app's libraries and font with it, as those licences require.
// Vite's own list would leave out what only the styles or the worker import.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "..");

function notice([folder, { version, license }]) {
  const files = readdirSync(join(ROOT, folder)).filter((name) => /^(licen[cs]e|notice)/i.test(name));
  const texts = files.map((name) => readFileSync(join(ROOT, folder, name), "utf8").trim());
  return [`${folder.split("node_modules/").at(-1)} ${version} (${license})`, ...texts].join("\n\n");
}

/** Lists the bundled logos. simple-icons is in the public domain, but a logo can have a licence of its own. */
function logoNotice() {
  const imported = new Set(
    readFileSync(join(ROOT, "src/platforms/logos.ts"), "utf8")
      .toLowerCase()
      .match(/\bsi\w+/g),
  );
  const logos = JSON.parse(readFileSync(join(ROOT, "node_modules/simple-icons/data/simple-icons.json"), "utf8"))
    .filter(({ slug }) => imported.has(`si${slug}`))
    .map(({ title, license, source }) => `${title}${license ? ` (${license.type})` : ""}: ${source}`);
  return [
    "These logos come from simple-icons. Each is its owner's trademark, and only identifies that platform.\n",
    ...logos,
  ].join("\n");
}

export const licences = () => ({
  name: "licences",
  generateBundle() {
    const { packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
    const shipped = Object.entries(packages).filter(([folder, one]) => folder && !one.dev && !one.devOptional);
    const source = `${[...shipped.map(notice), logoNotice()].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
    this.emitFile({ type: "asset", fileName: "licences.txt", source });
  },
});
