/** Where each shape goes, in the picture's own pixels. */

import type { Box, Bundle, Shape, Shapes } from "./shapes.js";

export const MARGIN = 10;
const BOX_HEIGHT = 76;
const WIDTHS = { hosts: 116, switch: 92, controller: 104, drives: 88, mirror: 124 };
/** From one box to the next below it. Switches leave room for their fabric's name. */
const PITCHES = { machines: 104, switches: 146 };
/** The room for links between two columns: as much as keeps the picture near `WANTED_WIDTH`. */
const GAPS = { least: 72, leastWithFabrics: 82, most: 116, mostWithFabrics: 190 };
const WANTED_WIDTH = 860;
/** Around the boxes that a target or a fabric holds, and above them for its name. */
const PADDING = 14;
const HEADING = 38;
/** A fabric's name stands out above its outline. */
export const TAB_RISE = 11;
const DRIVE_GAP = 20;
const MIRROR_GAP = 72;
/** Between the ends of two bundles on one side of a box. */
const END_PITCH = 16;
/** A mark this far from any other bundle is plainly on its own. */
const CLEAR = 26;

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Frame extends Point {
  readonly width: number;
  readonly height: number;
}

export interface Route {
  readonly start: Point;
  readonly end: Point;
  /** Where its marks go. */
  readonly handle: Point;
}

export interface Placing {
  readonly width: number;
  /** Where the columns end. A mirror hangs lower, beside the table. */
  readonly tableTop: number;
  readonly bottom: number;
  /** Of the boxes and the fabrics. */
  readonly frames: ReadonlyMap<Shape, Frame>;
  readonly routes: ReadonlyMap<Shape, Route>;
  readonly target: Frame;
  /** The middle of each gap between two columns. */
  readonly steps: readonly number[];
  readonly gap: number;
}

export const rightOf = ({ x, width }: Frame): number => x + width;
const bottomOf = ({ y, height }: Frame): number => y + height;
export const middleOf = ({ x, y, width, height }: Frame): Point => ({
  x: x + width / 2,
  y: y + height / 2,
});

function around(frames: readonly Frame[]): Frame {
  const x = Math.min(...frames.map((frame) => frame.x)) - PADDING;
  const y = Math.min(...frames.map((frame) => frame.y)) - HEADING;
  const width = Math.max(...frames.map(rightOf)) + PADDING - x;
  return { x, y, width, height: Math.max(...frames.map(bottomOf)) + PADDING - y };
}

/** A point of the S-curve that a bundle is drawn as. `share` goes from 0 to 1 along it. */
function pointOn({ start, end }: Omit<Route, "handle">, share: number): Point {
  const across = 1.5 * share * (1 - share) + share ** 3;
  const down = share * share * (3 - 2 * share);
  return { x: start.x + across * (end.x - start.x), y: start.y + down * (end.y - start.y) };
}

/** The bundles between two columns. Each has its handle where the others leave it most room. */
function routesOf(bundles: readonly Bundle[], frames: Placing["frames"]): [Bundle, Route][] {
  const endOf = (bundle: Bundle, side: "from" | "to"): Point => {
    const frame = frames.get(bundle[side])!;
    const otherY = (each: Bundle): number => frames.get(each[side === "to" ? "from" : "to"])!.y;
    const siblings = bundles
      .filter((each) => each[side] === bundle[side])
      .sort((a, b) => otherY(a) - otherY(b));
    const pitch = Math.min(2 * END_PITCH, (BOX_HEIGHT - END_PITCH / 2) / siblings.length);
    const offset = (siblings.indexOf(bundle) - (siblings.length - 1) / 2) * pitch;
    return { x: side === "to" ? frame.x : rightOf(frame), y: middleOf(frame).y + offset };
  };
  const curves = bundles.map((each) => ({ start: endOf(each, "from"), end: endOf(each, "to") }));
  return curves.map((curve, index) => {
    const others = curves.filter((each) => each !== curve);
    const roomAt = (share: number): number => {
      const { y } = pointOn(curve, share);
      return Math.min(CLEAR, ...others.map((each) => Math.abs(pointOn(each, share).y - y)));
    };
    const best = [0.5, 0.35, 0.65, 0.25, 0.75].reduce((a, b) =>
      roomAt(b) > roomAt(a) + 1 ? b : a,
    );
    return [bundles[index]!, { ...curve, handle: pointOn(curve, best) }];
  });
}

export function placingOf({ columns, bundles, fabrics, drives, mirror }: Shapes): Placing {
  const widthOf = ({ kind }: Box): number => WIDTHS[kind as keyof typeof WIDTHS];
  const widths = columns.map(([first]) => widthOf(first!));
  const beside = 2 * MARGIN + DRIVE_GAP + WIDTHS.drives + PADDING;
  const taken = widths.reduce((sum, width) => sum + width, beside);
  const even = Math.floor((WANTED_WIDTH - taken) / (columns.length - 1));
  // A fabric's outline takes some of the room, and its links cross.
  const [least, most] =
    fabrics.length > 0 ? [GAPS.leastWithFabrics, GAPS.mostWithFabrics] : [GAPS.least, GAPS.most];
  const gap = Math.max(Math.min(even, most), least);

  /** From the line that runs through the middle of every column. */
  const offsetOf = (box: Box, column: readonly Box[]): number =>
    box.fabric && fabrics.length > 0
      ? (fabrics.findIndex(({ title }) => title === box.fabric) - 0.5) * PITCHES.switches
      : (column.indexOf(box) - (column.length - 1) / 2) * PITCHES.machines;
  const reachOf = (box: Box, column: readonly Box[]): number =>
    BOX_HEIGHT / 2 - offsetOf(box, column) + (box.kind === "hosts" ? PADDING : HEADING);
  const axis =
    MARGIN +
    (fabrics.length > 0 ? TAB_RISE : 0) +
    Math.max(...columns.flatMap((own) => own.map((box) => reachOf(box, own))));

  const frames = new Map<Shape, Frame>();
  const put = (box: Box, x: number, middleY: number): Frame => {
    const frame = { x, y: middleY - BOX_HEIGHT / 2, width: widthOf(box), height: BOX_HEIGHT };
    frames.set(box, frame);
    return frame;
  };
  const lefts = widths.map((_, at) =>
    widths.slice(0, at).reduce((sum, width) => sum + width + gap, MARGIN),
  );
  columns.forEach((own, at) =>
    own.forEach((box) => put(box, lefts[at]!, axis + offsetOf(box, own))),
  );
  const framesOf = (boxes: readonly Box[]): Frame[] => boxes.map((box) => frames.get(box)!);
  put(drives, lefts.at(-1)! + WIDTHS.controller + DRIVE_GAP, axis);
  const target = around(framesOf([...columns.at(-1)!, drives]));
  for (const fabric of fabrics)
    frames.set(
      fabric,
      around(framesOf(columns.flat().filter((box) => box.fabric === fabric.title))),
    );
  const tableTop = Math.max(...[target, ...frames.values()].map(bottomOf)) + MARGIN;

  const routes = new Map<Shape, Route>(
    columns.flatMap((own) =>
      routesOf(
        bundles.filter(({ from }) => own.includes(from)),
        frames,
      ),
    ),
  );
  if (mirror) {
    const top = bottomOf(target) + MIRROR_GAP;
    const { x } = middleOf(
      put(mirror.partner, rightOf(target) - WIDTHS.mirror, top + BOX_HEIGHT / 2),
    );
    const handle = { x, y: top - MIRROR_GAP / 2 };
    routes.set(mirror.link, { start: { x, y: bottomOf(target) }, end: { x, y: top }, handle });
  }
  return {
    ...{ width: rightOf(target) + MARGIN, tableTop, frames, routes, target, gap },
    bottom: Math.max(...[...frames.values()].map(bottomOf)) + MARGIN,
    steps: lefts.slice(1).map((left) => left - gap / 2),
  };
}
