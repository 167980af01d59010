// Exports the whole canvas as a PNG, by having the browser render its HTML and the app's CSS inside an SVG image.
import font from "@fontsource-variable/inter/files/inter-latin-wght-normal.woff2";
import type { Rect } from "@xyflow/react";
import { currentTheme } from "../shell/ThemeButton";

const MARGIN = 64;
const MIN_WIDTH = 720; // leaves room for the heading
const MAX_SIDE_PIXELS = 16_000; // browsers refuse a larger canvas
const MAX_AREA_PIXELS = 60e6;

function dataUrl(content: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(content);
  });
}

/** Returns the app's CSS with the font inlined, because an SVG image cannot fetch anything. */
async function styles(): Promise<string> {
  const rules = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules]);
  const face = await dataUrl(await (await fetch(font)).blob());
  return [
    `@font-face { font-family: "Inter Variable"; font-weight: 100 900; src: url(${face}); }`,
    ...rules.filter((rule) => !(rule instanceof CSSFontFaceRule)).map((rule) => rule.cssText),
  ].join("\n");
}

/** Returns the heading of the picture: its title, the notes that qualify the drawing, and the legend if it is open. */
function headingOf(canvas: HTMLElement, title: string, width: number): { heading: HTMLElement; height: number } {
  const heading = document.createElement("div");
  heading.className = "picture-heading";
  heading.style.width = `${width}px`;
  heading.appendChild(document.createElement("h1")).textContent = title;
  for (const part of canvas.querySelectorAll(".canvas-notes > *, .legend[open]")) heading.append(part.cloneNode(true));
  document.body.append(heading);
  const height = heading.offsetHeight;
  heading.remove();
  return { heading, height };
}

export async function renderPng(source: HTMLElement, bounds: Rect, title: string): Promise<Blob> {
  const width = Math.max(Math.ceil(bounds.width + 2 * MARGIN), MIN_WIDTH);
  const { heading, height: top } = headingOf(source, title, width);
  const height = Math.ceil(top + bounds.height + 1.5 * MARGIN);
  const content = source.querySelector(".react-flow__viewport")?.cloneNode(true) as HTMLElement;
  content.style.transform = `translate(${MARGIN - bounds.x}px, ${top + MARGIN / 2 - bounds.y}px)`;
  const frame = document.createElement("div");
  frame.className = "react-flow picture";
  frame.append(heading, content);
  const xml = new XMLSerializer();
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" data-theme="${currentTheme()}">
    <style>${xml.serializeToString(new Text(await styles()))}</style>
    <foreignObject width="100%" height="100%">${xml.serializeToString(frame)}</foreignObject></svg>`;

  const image = new Image();
  // A name may contain control characters, which XML cannot represent.
  const legal = svg.replace(/[^\t\n\r\x20-\ufffd]/g, "\ufffd");
  image.src = await dataUrl(new Blob([legal], { type: "image/svg+xml" }));
  await image.decode();
  const scale = Math.min(2, MAX_SIDE_PIXELS / Math.max(width, height), Math.sqrt(MAX_AREA_PIXELS / (width * height)));
  const canvas = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
