// Chromium on its software WebGPU adapter, and a server for the built sites that sends no special header.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";
import { PNG } from "pngjs";

export const ROOT = join(import.meta.dirname, "../..");
const CONTENT_TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
const WEBGPU_FLAGS = [
  "--enable-unsafe-webgpu",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
  "--use-webgpu-adapter=swiftshader",
];
/** It only turns a hang into a failure. */
const TIMEOUT_MILLISECONDS = 600_000;

const server = createServer(async (request, response) => {
  const path = new URL(request.url, "http://localhost").pathname.replace(/\/$/, "/index.html");
  const body = await readFile(join(ROOT, "target", path)).catch(() => null);
  response.writeHead(body ? 200 : 404, { "content-type": CONTENT_TYPES[extname(path)] ?? "text/plain" }).end(body);
}).listen(0, "127.0.0.1");
await once(server, "listening");
export const ORIGIN = `http://127.0.0.1:${server.address().port}`;

const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: WEBGPU_FLAGS });
after(async () => {
  await browser.close();
  server.close();
});

/** Counts the engine's iteration dispatches, and records how long each task blocks the page. */
function installProbes() {
  window.dispatchCount = 0;
  const prototype = GPUComputePassEncoder.prototype;
  const dispatch = prototype.dispatchWorkgroupsIndirect;
  prototype.dispatchWorkgroupsIndirect = function (...parameters) {
    window.dispatchCount++;
    return dispatch.apply(this, parameters);
  };
  window.longTasks = [];
  new PerformanceObserver((list) => window.longTasks.push(...list.getEntries().map((task) => task.duration))).observe({
    type: "longtask",
  });
}

/** A page with storage of its own. `page.problems` lists exceptions, console errors and fallbacks to the CPU. */
export async function openPage(testContext, path, options = {}) {
  const { initScript, ...contextOptions } = options;
  const context = await browser.newContext({ viewport: { width: 480, height: 320 }, ...contextOptions });
  testContext.after(() => context.close());
  context.setDefaultTimeout(TIMEOUT_MILLISECONDS);
  await context.addInitScript(installProbes);
  if (initScript) await context.addInitScript(initScript);
  const page = await context.newPage();
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.stack));
  page.on("console", (message) => {
    if (process.env.INFINITY_VERBOSE) console.log(message.text());
    if (message.type() === "error" || /falling back|Invalid /.test(message.text())) page.problems.push(message.text());
  });
  await page.goto(ORIGIN + path);
  return page;
}

export async function assertRanOnGpu(page) {
  assert.deepEqual(page.problems, []);
  assert.ok((await page.evaluate(() => window.dispatchCount)) > 0);
}

export async function waitUntil(condition) {
  const deadline = Date.now() + TIMEOUT_MILLISECONDS;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `timeout: ${condition}`);
    await setTimeout(500);
  }
}

export async function takeScreenshot(target) {
  return PNG.sync.read(await target.screenshot());
}

/** The RGB levels of a rectangle of a decoded PNG. */
export function cropImage(image, { x, y, width, height }) {
  const levels = [];
  for (let row = y; row < y + height; row++) {
    for (let column = x; column < x + width; column++) {
      const offset = 4 * (row * image.width + column);
      levels.push(...image.data.subarray(offset, offset + 3));
    }
  }
  return levels;
}

export function getMeanDifference(levels, otherLevels) {
  assert.equal(levels.length, otherLevels.length);
  return levels.reduce((sum, level, index) => sum + Math.abs(level - otherLevels[index]), 0) / levels.length;
}
