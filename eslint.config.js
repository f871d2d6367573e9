import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "sdk/javascript/types/"] },
  {
    files: ["sdk/**/*.js", "tests/**/*.js"],
    languageOptions: { globals: globals.node },
  },
  js.configs.recommended,
  {
    files: ["crates/server/console/*.js"],
    languageOptions: { globals: globals.browser },
  },
  {
    files: ["crates/report/templates/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
  },
];
