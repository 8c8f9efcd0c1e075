/**
 * Changes the bytes at `offset` of each answer to Identify with that CNS, on a lab's network or on
 * the last of several. `more` are further pairs of an offset and bytes.
 */
export function patchIdentify(cns, offset, bytes, ...more) {
  return ({ network, networks = [network] }) => {
    networks.at(-1).onConnection = ({ host, target }) => {
      target.tamper = (data) => {
        const asked = Buffer.from(host.written.at(-1)).subarray(8);
        if (data.length !== 4096 || asked[0] !== 6 || asked[40] !== cns) return;
        for (const [at, patch] of [[offset, bytes], ...more]) data.set(patch, at);
      };
    };
  };
}
