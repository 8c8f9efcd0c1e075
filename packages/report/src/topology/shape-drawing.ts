/** Draws one shape, with its marks. */

import { shortened, widthOf, wrapped } from "../page/fit-text.js";
import { type Content, type Markup, tag } from "../page/markup.js";
import type { Marks } from "./picture.js";
import { type Frame, middleOf, type Point, type Route, TAB_RISE } from "./placing.js";
import type { Shape } from "./shapes.js";
import { FONT_SIZES } from "./style.js";

const BADGE_HEIGHT = 18;
/** A stack, or a bundle, shows this many of its members at most. */
const MAX_LAYERS = 3;
const LAYER_OFFSET = 4;
const MAX_SQUEEZE = 1.25;
/** Where more bundles share a gap, their lengths would collide, and only the table has them. */
const MAX_LABELLED_BUNDLES = 2;
/** Where more do, each would cover another's handle, so only the handles take the pointer. */
const MAX_REACHABLE_BUNDLES = 4;

/** Outlines, 24 wide and 20 high around their middle. */
const DRIVE_ICON =
  "M-9-6a9 3.5 0 0 0 18 0a9 3.5 0 0 0-18 0v12a9 3.5 0 0 0 18 0v-12M-9 0a9 3.5 0 0 0 18 0";
const ICONS: Partial<Record<Shape["kind"], string>> = {
  hosts: "M-11-9h22v8h-22zM-11 1h22v8h-22zM-7-5h1M-7 5h1M1-5h6M1 5h6",
  switch: "M-11-4h22l-5-5M11 4h-22l5 5",
  controller: "M-6-6h12v12h-12zM-3-6v-3M3-6v-3M-3 6v3M3 6v3M-6-3h-3M-6 3h-3M6-3h3M6 3h3",
  drives: DRIVE_ICON,
  mirror: DRIVE_ICON,
};

interface Badge {
  readonly style: string;
  readonly text: string;
}

export const classesOf = (...names: (string | false | undefined)[]): string =>
  names.filter(Boolean).join(" ");

export const textAt = ({ x, y }: Point, style: string, text: string): Markup =>
  tag("text", { x, y, class: style }, text);

export const rectOf = ({ x, y, width, height }: Frame, style: string, rx = 8): Markup =>
  tag("rect", { x, y, width, height, rx, class: style });

const badgeWidthOf = ({ text }: Badge): number => widthOf(text, FONT_SIZES.badge) + 16;

export function badgeAt({ x, y }: Point, badge: Badge): Markup {
  const width = badgeWidthOf(badge);
  const frame = { x: x - width / 2, y: y - BADGE_HEIGHT / 2, width, height: BADGE_HEIGHT };
  return tag(
    "g",
    { class: `badge ${badge.style}` },
    rectOf(frame, "pill", BADGE_HEIGHT / 2),
    textAt({ x, y: y + 4 }, "centred", badge.text),
  );
}

function badgesOf({ limits, failure }: Marks): Badge[] {
  const limit = limits.some(({ isFull }) => isFull) ? "full" : limits.length > 0 && "limit";
  return [
    ...(limit ? [{ style: limit, text: limit }] : []),
    ...(failure
      ? [{ style: failure.lasts ? "failed" : "restored", text: `× ${failure.text}` }]
      : []),
  ];
}

/** With its facts for hover, and as a button if it can be failed. */
function groupOf(shape: Shape, marks: Marks, ...content: Content[]): Markup {
  const { limits, failure, isCutOff, offer } = marks;
  const action =
    offer && `${offer.hasFailed ? "Click to restore" : "Click to fail"} ${offer.name}.`;
  const sentences = [`${shape.facts}.`, ...limits.map(({ text }) => text), action];
  return tag(
    "g",
    {
      class: classesOf(
        `shape ${shape.kind}`,
        limits.length > 0 && (limits.some(({ isFull }) => isFull) ? "is-full" : "is-limit"),
        failure && "is-failed",
        isCutOff && "is-cut-off",
      ),
      ...(offer && {
        ...{ role: "button", tabindex: "0", "data-part": offer.name },
        ...{ "aria-pressed": String(offer.hasFailed), "aria-label": `Fail ${offer.name}` },
      }),
    },
    tag("title", {}, sentences.filter(Boolean).join(" ")),
    content,
  );
}

const grown = ({ x, y, width, height }: Frame, by: number): Frame => ({
  ...{ x: x - by, y: y - by },
  ...{ width: width + 2 * by, height: height + 2 * by },
});

/** Text that is a little too wide is squeezed, and only what is left over then is cut. */
function lineInBox(at: Point, style: "name" | "detail", text: string, room: number): Markup {
  const size = FONT_SIZES[style];
  const shown = shortened(text, room * MAX_SQUEEZE, size);
  const squeeze = widthOf(shown, size) > room && {
    textLength: room,
    lengthAdjust: "spacingAndGlyphs",
  };
  return tag("text", { ...at, class: `${style} centred`, ...squeeze }, shown);
}

export function boxMarkup(box: Shape, frame: Frame, marks: Marks): Markup {
  const { x, y } = middleOf(frame);
  const room = frame.width - 12;
  const layers = Array.from({ length: Math.min(box.count, MAX_LAYERS) }, (_, depth) => {
    const offset = depth * LAYER_OFFSET;
    return rectOf({ ...frame, x: frame.x + offset, y: frame.y - offset }, depth ? "layer" : "face");
  });
  // A box with no detail has the rest in its middle.
  const top = y + (box.detail ? 0 : 7);
  return groupOf(
    box,
    marks,
    layers.reverse(),
    marks.offer && rectOf(grown(frame, 3), "ring", 11),
    tag("path", { class: "icon", d: ICONS[box.kind], transform: `translate(${x} ${top - 16})` }),
    lineInBox({ x, y: top + 11 }, "name", box.title, room),
    box.detail && lineInBox({ x, y: top + 26 }, "detail", box.detail, room),
    badgesOf(marks).map((badge) => {
      const isLimit = badge.style === "full" || badge.style === "limit";
      return badgeAt({ x, y: isLimit ? frame.y - 3 : frame.y + frame.height + 3 }, badge);
    }),
  );
}

/** Only its name is the button, as the rest of a fabric is covered by its switches and links. */
export function fabricMarkup(fabric: Shape, frame: Frame, marks: Marks): Content {
  const [badge] = badgesOf(marks);
  const tab = { x: frame.x + 8, y: frame.y - TAB_RISE, width: 78, height: 26 };
  const { x, y } = middleOf(tab);
  return [
    rectOf(frame, classesOf("region", badge && "is-failed"), 12),
    groupOf(
      fabric,
      marks,
      rectOf(tab, "face", 13),
      marks.offer && rectOf(grown(tab, 3), "ring", 16),
      textAt({ x, y: y + 4.5 }, "name centred", fabric.title),
      badge && badgeAt({ x, y: y + 23 }, badge),
    ),
  ];
}

function curveOf({ start, end }: Route, down = 0): string {
  const [middle, from, to] = [(start.x + end.x) / 2, start.y + down, end.y + down];
  const points = [start.x, from, middle, from, middle, to, end.x, to].map(Math.round);
  return `M${points.slice(0, 2).join(" ")}C${points.slice(2).join(" ")}`;
}

/** The strands go under the boxes, and everything else of the bundle above them. */
export function strandsMarkup({ count }: Shape, route: Route, marks: Marks): Markup {
  const strands = Math.min(count, MAX_LAYERS);
  const curves = Array.from({ length: strands }, (_, at) =>
    curveOf(route, (at - (strands - 1) / 2) * LAYER_OFFSET),
  );
  const style = classesOf(
    "strands",
    strands === 1 && "single",
    marks.limits.some(({ isFull }) => isFull) && "is-full",
    marks.isCutOff && "is-cut-off",
  );
  return tag("path", { class: style, d: curves.join("") });
}

/** The gap between two columns that a bundle crosses. */
interface Gap {
  readonly width: number;
  readonly bundles: number;
}

export function bundleMarkup(bundle: Shape, route: Route, marks: Marks, gap: Gap): Markup {
  const { x, y } = route.handle;
  const badges = badgesOf(marks);
  const top = y - ((badges.length || 1) - 1) * (BADGE_HEIGHT / 2 + 1);
  const isUpright = route.start.x === route.end.x;
  const lines = isUpright
    ? bundle.detail.split(", ")
    : wrapped(bundle.detail, gap.width - 8, 2, FONT_SIZES.detail);
  const left = x - Math.max(24, ...badges.map(badgeWidthOf)) / 2 - 6;
  const placeOf = (line: number): Point =>
    isUpright
      ? { x: left, y: y - 4 + 15 * line }
      : { x, y: top - 15 - 14 * (lines.length - 1 - line) };
  return groupOf(
    bundle,
    marks,
    tag("path", {
      class: classesOf("reach", gap.bundles > MAX_REACHABLE_BUNDLES && "crowded"),
      d: curveOf(route),
    }),
    tag("circle", { class: "spot", cx: x, cy: y, r: 14 }),
    marks.offer && badges.length === 0 && tag("circle", { class: "handle", cx: x, cy: y, r: 6 }),
    bundle.detail &&
      gap.bundles <= MAX_LABELLED_BUNDLES &&
      lines.map((line, at) =>
        textAt(placeOf(at), `length ${isUpright ? "ending" : "centred"}`, line),
      ),
    badges.map((badge, at) => badgeAt({ x, y: top + at * (BADGE_HEIGHT + 2) }, badge)),
  );
}
