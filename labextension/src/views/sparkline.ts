/** A history line. It breaks where a figure is unknown, rather than falling to zero. */

import { h, type View } from "./dom";

const SVG = "http://www.w3.org/2000/svg";

type Heights = (number | null)[];
type Point = { x: number; y: number };

export class Sparkline implements View<Heights> {
  readonly node = h("div", { class: "hubslice-sparkline", "aria-hidden": "true" });
  private readonly area = document.createElementNS(SVG, "path");
  private readonly line = document.createElementNS(SVG, "path");

  constructor() {
    const svg = document.createElementNS(SVG, "svg");
    svg.setAttribute("viewBox", "0 0 1 1");
    svg.setAttribute("preserveAspectRatio", "none");
    this.area.classList.add("hubslice-area");
    this.line.classList.add("hubslice-line");
    svg.append(this.area, this.line);
    this.node.append(svg);
  }

  update(heights: Heights): void {
    const runs = knownRuns(heights);
    const trace = (run: Point[]) => run.map(({ x, y }) => `${x},${y}`).join(" ");
    const fill = (run: Point[]) => `M${run[0]?.x},1 ${trace(run)} V1 Z`;
    this.line.setAttribute("d", runs.map((run) => `M${trace(run)}`).join(""));
    this.area.setAttribute("d", runs.map(fill).join(""));
  }
}

function knownRuns(heights: Heights): Point[][] {
  const runs: Point[][] = [[]];
  for (const [index, height] of heights.entries()) {
    if (height === null) runs.push([]);
    else runs.at(-1)?.push({ x: index / (heights.length - 1), y: 1 - height });
  }
  return runs.filter((run) => run.length > 1);
}
