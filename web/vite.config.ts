import { Agent } from "node:http";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";
import { licences } from "./scripts/licences.js";

export default defineConfig({
  plugins: [react(), licences()],
  // Relative links let one build run under any path prefix.
  base: "./",
  build: {
    outDir: "../server/headwater/backend/api/web/static",
    emptyOutDir: true,
    assetsDir: "",
    // The content security policy takes no font from a data: address.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  // A server without keys refuses what looks like a proxy, so the Host stays the page's own and connections stay open.
  server: {
    proxy: {
      "^/(api|auth)/": {
        target: process.env.HEADWATER_URL ?? "http://127.0.0.1:8750",
        changeOrigin: false,
        agent: new Agent({ keepAlive: true }),
      },
    },
  },
});
