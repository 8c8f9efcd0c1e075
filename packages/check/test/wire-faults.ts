/** Ways to make our target break a transport's rules. They spell out their bytes. */

/**
 * A breakage that shows each whole PDU of one side to `change(pdu, connection)`, which edits it in
 * place or returns those that are to go in its place. `connection` has the `host` and `target` ends,
 * and keeps whatever is put there.
 */
export const onPdus = (changes) => ({
  setUp(world) {
    const streamsTo = world.streamsTo.bind(world);
    world.streamsTo = (serve) =>
      streamsTo((target) => {
        const connection = { target, host: target.peer };
        for (const [side, change] of Object.entries(changes)) {
          passThrough(connection[side], (pdu) => {
            const result = change(pdu, connection);
            return Array.isArray(result) ? result : [pdu];
          });
        }
        serve(target);
      });
  },
});

function passThrough(end, pdusFor) {
  const write = end.write.bind(end);
  let held = Buffer.alloc(0);
  end.write = (bytes) => {
    held = Buffer.concat([held, bytes]);
    while (held.length >= 8 && held.length >= held.readUInt32LE(4)) {
      const pdu = held.subarray(0, held.readUInt32LE(4));
      held = held.subarray(pdu.length);
      pdusFor(pdu).forEach((each) => write(each));
    }
  };
}

/** The same for the PDUs of one type that the target sends, or that reach it. */
export const fromTarget = (type, change) =>
  onPdus({ target: (pdu, connection) => pdu[0] === type && change(pdu, connection) });
export const toTarget = (type, change) =>
  onPdus({ host: (pdu, connection) => pdu[0] === type && change(pdu, connection) });

/** A breakage that shows the payload of each Fibre Channel frame of one side and R_CTL to `change`. */
export const onFrames = (side, rCtl, change) => ({
  fabric: "FC over FCIP",
  setUp(world) {
    world.damage = (site, bytes) => {
      if (site !== `${side} frames` || bytes[0] !== rCtl) return [bytes];
      const frame = Buffer.from(bytes);
      return change(frame.subarray(24)) === "drop" ? [] : [frame];
    };
  },
});

/**
 * A breakage beneath the RDMA target. `onRequest(parameters)` edits a request to connect,
 * `onAnswer(privateData)` the answer, `onCapsule(bytes)` a command, and `onWork(work)` what it posts.
 */
export const onVerbs = ({ onRequest, onAnswer, onCapsule, onWork }) => ({
  fabric: "iWARP",
  setUp(world) {
    const accepted = (request) => (parameters, setup) => {
      onAnswer?.(Buffer.from(parameters.privateData.buffer));
      const push = (completion) => {
        if (completion.work.opcode === "receive") {
          const { buffer, byteOffset } = completion.work.into;
          onCapsule?.(Buffer.from(buffer, byteOffset, completion.bytes));
        }
        setup.completions.push(completion);
      };
      const pair = request.accept(parameters, { ...setup, completions: { push } });
      const postSend = pair.postSend.bind(pair);
      pair.postSend = (work) => (onWork?.(work), postSend(work));
      return pair;
    };
    const beneath = (acceptor) => (request) => {
      const parameters = { ...request.parameters };
      onRequest?.(parameters);
      const reject = (privateData) => {
        onAnswer?.(Buffer.from(privateData.buffer));
        request.reject(privateData);
      };
      const { local, remote } = request;
      acceptor({ local, remote, parameters, accept: accepted(request), reject });
    };
    const shared = world.shared.bind(world);
    world.shared = (name, make) => shared(name, name === "listener" ? () => beneath(make()) : make);
  },
});

/** For `skips`: these checks are for one kind of fabric. */
export function onlyOn(schemes, breakages) {
  const others = ["tcp", "roce", "ib", "iwarp", "fc"].filter((each) => !schemes.includes(each));
  return Object.fromEntries(Object.keys(breakages).map((id) => [id, others]));
}
