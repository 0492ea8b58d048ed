// The web viewer, driven as a user would. The URL is its state.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { PNG } from "pngjs";
import { assertRanOnGpu, cropImage, getMeanDifference, openPage, takeScreenshot, waitUntil } from "./browser.js";

/** A part of the 480x320 page that no overlay covers. */
const CLEAR_AREA = { x: 200, y: 80, width: 200, height: 100 };
const DRAFT_BUTTON = { x: 273, y: 141 };
const EXPORT_BUTTON = { x: 303, y: 213 };
const FIRST_BOOKMARK = { x: 220, y: 200 };
/** The view of c = i has detail at every zoom, at a few hundred iterations. */
const START = `/web/#${encodeURIComponent('version = 1\nre = "0"\nim = "1"\nzoom = "1e28"')}`;

function getScene(page) {
  const lines = decodeURIComponent(new URL(page.url()).hash.slice(1)).trim().split("\n");
  return Object.fromEntries(lines.map((line) => line.replaceAll('"', "").split(" = ")));
}

/** Performs `action`, and waits for a new finished picture, whose color range the viewer pins in the URL. */
async function waitForChange(page, action = () => {}) {
  const previous = new URL(page.url()).hash;
  await action();
  await page.waitForFunction((hash) => location.hash !== hash && location.hash.includes("range"), previous);
  return getScene(page);
}

async function waitForFrames(page, count) {
  for (let index = 0; index < count; index++) await page.evaluate(() => new Promise(requestAnimationFrame));
}

/** A panel that has just opened takes a few frames to be laid out. */
async function clickWidget(page, { x, y }) {
  await page.mouse.move(x, y);
  await waitForFrames(page, 5);
  await page.mouse.click(x, y);
}

async function readPixels(page, area = CLEAR_AREA) {
  return cropImage(await takeScreenshot(page), area);
}

test("zoom past 1e30, pan, change the palette, reload, save and reopen", async (testContext) => {
  const page = await openPage(testContext, START);
  await waitForChange(page);
  const startPixels = await readPixels(page);
  assert.ok(new Set(startPixels).size > 100);

  await page.mouse.move(240, 160);
  const zoomed = await waitForChange(page, () => page.mouse.wheel(0, -900));
  assert.ok(Number(zoomed.zoom) > 1e30, zoomed.zoom);
  const zoomedPixels = await readPixels(page);
  assert.ok(getMeanDifference(zoomedPixels, startPixels) > 10);

  const panned = await waitForChange(page, async () => {
    await page.mouse.down();
    await page.mouse.move(270, 180, { steps: 3 });
    await page.mouse.up();
  });
  const pixelSize = 4 / Number(zoomed.zoom) / 320;
  assert.ok(Math.abs((Number(zoomed.re) - Number(panned.re)) / pixelSize - 30) < 0.01, `${zoomed.re} ${panned.re}`);
  assert.ok(getMeanDifference(await readPixels(page, { ...CLEAR_AREA, x: 230, y: 100 }), zoomedPixels) < 3);
  const pannedPixels = await readPixels(page);

  const recolored = await waitForChange(page, () => page.keyboard.press("p"));
  assert.notEqual(recolored.palette, panned.palette);
  const pixels = await readPixels(page);
  assert.ok(getMeanDifference(pixels, pannedPixels) > 10);
  await assertRanOnGpu(page);

  // A page with no storage has only the link. It sets the title once it is idle.
  const linked = await openPage(testContext, `/web/${new URL(page.url()).hash}`);
  await linked.waitForFunction(() => document.title.startsWith("Mandelbrot at"));
  await waitUntil(async () => getMeanDifference(await readPixels(linked), pixels) <= 2);
  assert.deepEqual(getScene(linked), recolored);
  await assertRanOnGpu(linked);
  await linked.close();

  await page.keyboard.press("e");
  await clickWidget(page, DRAFT_BUTTON);
  const [download] = await Promise.all([page.waitForEvent("download"), clickWidget(page, EXPORT_BUTTON)]);
  const buffer = await readFile(await download.path());
  const saved = PNG.sync.read(buffer);
  assert.deepEqual([saved.width, saved.height], [960, 640]);
  const doubled = cropImage(saved, { x: 400, y: 160, width: 400, height: 200 });
  const halved = doubled.filter((_, index) => index % 6 < 3 && index % 2400 < 1200);
  assert.ok(getMeanDifference(halved, pixels) < 8, `${getMeanDifference(halved, pixels)}`);

  await waitForChange(page, () => page.keyboard.press("Home"));
  const reopened = await waitForChange(page, async () => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.keyboard.press("Control+o")]);
    await chooser.setFiles({ name: download.suggestedFilename(), mimeType: "image/png", buffer });
  });
  for (const key of ["re", "im", "zoom", "palette"]) assert.equal(reopened[key], recolored[key]);
  await assertRanOnGpu(page);
});

test("pinch, drop a file, and keep a bookmark across a reload", async (testContext) => {
  const page = await openPage(testContext, "/web/#home", { hasTouch: true });
  const home = await waitForChange(page);
  const session = await page.context().newCDPSession(page);
  const pinched = await waitForChange(page, async () => {
    for (const [type, radius] of [["touchStart", 20], ["touchMove", 20], ["touchMove", 40], ["touchMove", 80]]) {
      const touchPoints = [-1, 1].map((side, id) => ({ x: 240 + side * radius, y: 140, id: id + 1 }));
      await session.send("Input.dispatchTouchEvent", { type, touchPoints });
      await waitForFrames(page, 2);
    }
    await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  });
  assert.ok(Math.abs(pinched.zoom / home.zoom - 4) < 0.1, pinched.zoom);

  const dropped = await waitForChange(page, () =>
    page.evaluate(() => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File(["Re: -0.5\r\nIm: 0.625\r\nZoom: 20\r\nIterations: 300\r\n"], "a.kfr"));
      document.querySelector("canvas").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }),
  );
  assert.equal(dropped.re, "-0.5");

  await page.locator("canvas").press("b");
  await page.waitForFunction(() => Object.keys(localStorage).some((key) => key.includes("bookmarks/")));
  await waitForChange(page, () => page.keyboard.press("Home"));
  await page.reload();
  await page.waitForFunction(() => document.title.startsWith("Mandelbrot at"));
  await page.locator("canvas").press("g");
  assert.deepEqual(await waitForChange(page, () => clickWidget(page, FIRST_BOOKMARK)), dropped);
  await assertRanOnGpu(page);
});

test("a deep reference leaves the page responsive", async (testContext) => {
  const page = await openPage(testContext, "/web/#bench-e1086", { viewport: { width: 160, height: 120 } });
  await page.locator("#message").waitFor({ state: "detached" });
  await waitForFrames(page, 2);
  const frameCount = await page.evaluate(async () => {
    window.longTasks.length = 0;
    let count = 0;
    for (; window.dispatchCount === 0; count++) await new Promise(requestAnimationFrame);
    return count;
  });
  testContext.diagnostic(`${frameCount} frames; tasks over 50 ms: [${await page.evaluate(() => window.longTasks)}]`);
  // A reference that blocked the page would be finished within a frame or two.
  assert.ok(frameCount > 20, `${frameCount} frames`);
  await assertRanOnGpu(page);
});

test("without WebGPU the page says so", async (testContext) => {
  const page = await openPage(testContext, "/web/", { initScript: () => delete Navigator.prototype.gpu });
  await page.getByText("needs WebGPU").waitFor();
  assert.deepEqual(page.problems, []);
});
