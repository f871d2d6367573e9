import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const SERVER = "http://127.0.0.1:8470";

export default defineConfig(({ command }) => ({
  base: command === "build" ? "/console/" : "/",
  plugins: [react()],
  server: { proxy: { "/api": SERVER, "/console/session": SERVER } },
  build: {
    outDir: "../crates/server/console",
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    modulePreload: false,
    chunkSizeWarningLimit: 1000,
    // The server embeds each file by its name.
    rolldownOptions: {
      output: {
        entryFileNames: "console.js",
        assetFileNames: "console[extname]",
      },
    },
  },
}));
