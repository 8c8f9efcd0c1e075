import { Frame } from "@nvmeof/fibre-channel";

function bytesOf(frame) {
  const bytes = Buffer.concat([Buffer.alloc(24), frame.payload]);
  frame.writeHeader(bytes, 0);
  return bytes;
}

const frameOf = (bytes, { startsSequence }) =>
  Frame.decode(bytes, bytes.subarray(24), startsSequence);

/** The two ends of a Fibre Channel link. `carry(bytes, deliver)` takes each frame across. */
export function cable(carry) {
  const ends = [0, 1].map((side) => ({
    congested: false,
    isUp: true,
    start(receiver) {
      this.receiver = receiver;
    },
    send(frame) {
      const far = ends[1 - side];
      const deliver = (bytes) => {
        if (far.isUp) far.receiver.onFrame(frameOf(bytes, frame));
        // Received bytes are valid only during the callback, so whoever kept them is found out.
        bytes.fill(0xee);
      };
      if (this.isUp) carry(bytesOf(frame), deliver);
      frame.lease?.release();
    },
    close() {
      this.isUp = false;
    },
    abort() {
      this.isUp = false;
    },
  }));
  return ends;
}

/** A host's link, whose frames pass through `World.damage` both ways, beneath any CRC. */
export function damaged(link, damage) {
  const framesFor = (side, frame) => {
    const sound = bytesOf(frame);
    const messages = damage(`${side} frames`, sound);
    if (messages.length === 1 && messages[0] === sound) return [frame];
    frame.lease?.release();
    return messages
      .filter((bytes) => bytes.length >= 24 && bytes.length <= 24 + 2112)
      .map((bytes) => frameOf(bytes, frame));
  };
  return {
    get congested() {
      return link.congested;
    },
    start: (receiver) =>
      link.start({
        onFrame: (frame) => framesFor("target", frame).forEach((each) => receiver.onFrame(each)),
        onDrain: () => receiver.onDrain(),
        onDown: (...why) => receiver.onDown(...why),
      }),
    send: (frame) => framesFor("host", frame).forEach((each) => link.send(each)),
    close: () => link.close(),
    abort: () => link.abort(),
  };
}
