import js from "@eslint/js";
import reactHooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig([
  {
    ignores: [
      "target/",
      "sdk/javascript/types/",
      "console/src/api/schema.ts",
      "crates/server/console/",
    ],
  },
  {
    files: ["sdk/**/*.js", "tests/**/*.js"],
    languageOptions: { globals: globals.node },
  },
  js.configs.recommended,
  {
    files: ["console/**/*.{ts,tsx}"],
    extends: [
      typescript.configs.recommendedTypeChecked,
      reactHooks.configs.flat.recommended,
    ],
    languageOptions: { parserOptions: { projectService: true } },
    // This rule is about the React Compiler, which the build does not use.
    rules: { "react-hooks/incompatible-library": "off" },
  },
  {
    files: ["crates/report/templates/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
  },
]);
