import js from "@eslint/js";
import globals from "globals";

// Functions that a test passes to a page run in the browser.
export default [js.configs.recommended, { languageOptions: { globals: { ...globals.node, ...globals.browser } } }];
