import { Frame } from "@nvmeof/fibre-channel";

/** The two ends of a Fibre Channel link. `carry(bytes, deliver)` takes each frame across. */
export function cable(carry) {
  const ends = [0, 1].map((side) => ({
    congested: false,
    isUp: true,
    start(receiver) {
      this.receiver = receiver;
    },
    send({ header, payload, startsSequence, lease }) {
      const far = ends[1 - side];
      const deliver = (bytes) => {
        const frame = new Frame(bytes.subarray(0, 24), bytes.subarray(24), startsSequence);
        if (far.isUp) far.receiver.onFrame(frame);
        // Received bytes are valid only during the callback, so whoever kept them is found out.
        bytes.fill(0xee);
      };
      if (this.isUp) carry(Buffer.concat([header, payload]), deliver);
      lease?.release();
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
    const sound = Buffer.concat([frame.header, frame.payload]);
    const messages = damage(`${side} frames`, sound);
    if (messages.length === 1 && messages[0] === sound) return [frame];
    frame.lease?.release();
    return messages
      .filter((bytes) => bytes.length >= 24 && bytes.length <= 24 + 2112)
      .map((bytes) => new Frame(bytes.subarray(0, 24), bytes.subarray(24), frame.startsSequence));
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
