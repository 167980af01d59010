import { layOut, type Plan } from "./layout";

addEventListener("message", ({ data, ports }: MessageEvent<Plan[]>) => {
  try {
    ports[0]?.postMessage({ layouts: data.map(layOut) });
  } catch (error) {
    ports[0]?.postMessage({ error: String(error) });
  }
});
