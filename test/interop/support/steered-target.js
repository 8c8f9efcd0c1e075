// A target that a guest can change: GET /VERB?TEXT calls that verb of the library with that text.
// usage: steered-target.js PORT OPTIONS_AS_JSON
import { createServer } from "node:http";
import process from "node:process";
import { setTimeout } from "node:timers/promises";
import { startTarget } from "nvmeof";

const [port, json] = process.argv.slice(2);
const options = JSON.parse(json);
let target = await startTarget(options);

async function ioCommandsThrough(name) {
  const { listeners, subsystems } = await target.status();
  const { url } = listeners.find((each) => each.name === name);
  return subsystems
    .flatMap(({ controllers }) => controllers.filter(({ listener }) => listener === url))
    .flatMap(({ queues }) => queues.filter(({ qid }) => qid !== 0))
    .reduce((sum, { commands }) => sum + commands, 0);
}

const extraVerbs = {
  async restart() {
    await target.close();
    await setTimeout(500);
    target = await startTarget(options);
    return target.urls;
  },

  /** Starts again, with a namespace that is so many metres away over a modelled transport. */
  async emulate(text) {
    const [emulate, metres] = text.split(",");
    await target.close();
    const hardware = { emulate, set: { "path.metres": metres }, livePathUs: 0 };
    target = await startTarget({ ...options, ...hardware, namespaces: ["size=8m"] });
    return target.urls;
  },

  /** Starts another target, on port 4430, which refers its hosts back to this one. */
  async startSecond(nqn) {
    const listen = [`tcp://${process.env.HOST_IP4}:4430`];
    const referrals = [`tcp://${process.env.HOST_IP4}:4420`];
    return (await startTarget({ listen, nqn, namespaces: ["size=1m"], referrals })).urls;
  },

  /** Resolves once I/O flows through a listener. */
  async busy(name) {
    const before = await ioCommandsThrough(name);
    for (let tries = 0; tries < 600; tries++) {
      if ((await ioCommandsThrough(name)) >= before + 200) return name;
      await setTimeout(100);
    }
    throw new Error(`no I/O came through ${name}`);
  },
};

createServer((request, response) => {
  const [verb, text] = request.url.slice(1).split("?");
  (extraVerbs[verb] ?? target[verb])(text).then(
    (result) => response.end(`${JSON.stringify(result)}\n`),
    (error) => response.writeHead(500, error.message).end(),
  );
}).listen(Number(port), process.env.HOST_IP4);
