import type { Fabric } from "./fabric.js";
import type { Frame } from "./frame.js";
import type { FrameLink, FrameReceiver } from "./link.js";

/**
 * Puts a switch that takes no time between `outer` and a port in this process, and returns that
 * port's link. The switch has only these two ports, and lasts as long as `outer` does.
 */
export function switchInFrontOf(fabric: Fabric, outer: FrameLink): FrameLink {
  let receiver: FrameReceiver | undefined;
  const inside = fabric.addPort((frame) => receiver?.onFrame(frame));
  const outside = fabric.addPort((frame) => outer.send(frame));
  const onFrame = (frame: Frame): void => {
    if (outside.route(frame) === inside) receiver?.onFrame(frame);
  };
  return {
    get congested() {
      return outer.congested;
    },
    start(started) {
      receiver = started;
      outer.start({
        onFrame,
        onDrain: () => started.onDrain(),
        onDown: (...why) => started.onDown(...why),
      });
    },
    send(frame) {
      if (inside.route(frame) === outside) outer.send(frame);
      else frame.lease?.release();
    },
    close: () => outer.close(),
    abort: () => outer.abort(),
  };
}
