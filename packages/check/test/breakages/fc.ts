import { onFrames, onlyOn } from "../wire-faults.js";

const [EXTENDED_RESPONSE, LS_REQUEST, LS_REPLY] = [0x08, 0x32, 0x33];
const [CREATE_ASSOCIATION, CREATE_CONNECTION, DISCONNECT] = [3, 4, 5];
const onRequest = (side, code, change) =>
  onFrames(side, LS_REQUEST, (request) => request[0] === code && change(request));
/** A reply names its request at byte 16, and its identifiers end at bytes 40 and 56. */
const onReply = (code, change) =>
  onFrames("target", LS_REPLY, (reply) => reply[16] === code && change(reply));

export const breakages = {
  "fc.create-association": [
    onReply(CREATE_ASSOCIATION, (reply) => reply.fill(7, 48, 56)),
    onReply(CREATE_ASSOCIATION, (reply) => (reply[43] = 9)),
    onReply(CREATE_ASSOCIATION, (reply) => (reply[16] = CREATE_CONNECTION)),
  ],
  "fc.create-connection": onReply(CREATE_CONNECTION, (reply) => (reply[39] = 0)),
  "fc.zero-ersp-ratio": onRequest("host", CREATE_ASSOCIATION, (request) => (request[17] = 1)),
  "fc.disconnect": [
    onReply(DISCONNECT, (reply) => (reply[0] = 1)),
    onReply(CREATE_CONNECTION, (reply) => (reply[0] = 2)),
    { ...onRequest("target", DISCONNECT, () => "drop"), result: "warn" },
  ],
  "fc.ersp-ratio": onRequest("host", CREATE_ASSOCIATION, (request) => request[17]++),
  "fc.response-sequence": onFrames("target", EXTENDED_RESPONSE, (unit) => unit.fill(0, 4, 8)),
};

export const skips = onlyOn(["fc"], breakages);
