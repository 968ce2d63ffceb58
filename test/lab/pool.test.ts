// The recipe in docs/proxy.md, before a real LiteLLM with a pool of two replicas.
import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { deployment, startLitellm } from "../../lab/litellm/start.js";
import { freePort, post, send, serve, sumOf } from "../support/gateway.js";
import { startProxy } from "../support/processes.js";
import { HEALTHY, PATHS, streamed, wireOf } from "../support/replies.js";

const messages = [{ role: "user", content: "Is the build green?" }];

async function replica(id: string, reply: object) {
  const served = { id, url: "", count: 0 };
  served.url = await serve(async (req, res) => {
    served.count++;
    send(res, (await json(req)).stream ? streamed(reply) : wireOf("chat", reply));
  });
  return served;
}

test("behind LiteLLM each replica has its own label in every API, and the model has one", async () => {
  const recipe = /## Behind LiteLLM.*?```sh\n(.*?)```/s.exec(readFileSync("docs/proxy.md", "utf8"))[1];
  const flags = recipe
    .replace(/.*--upstream \S+|\\\n/g, "")
    .trim()
    .split(/\s+/);
  const [sound, bad] = [await replica("vllm-a", HEALTHY), await replica("vllm-b", { reasoning: "Yes, it is green." })];
  const model_list = [sound, bad].map(({ id, url }) => ({
    ...deployment("public", url, "engine-model"),
    model_info: { id },
  }));
  const litellm = await startLitellm(await freePort(), { model_list });
  onTestFinished(() => litellm.stop());
  const { url, metrics } = await startProxy(litellm.url, flags);

  const requests = [
    [PATHS.chat, { messages }],
    [PATHS.messages, { messages, max_tokens: 100 }],
    [PATHS.responses, { input: "Is the build green?" }],
  ];
  for (let round = 0; round < 10; round++) {
    for (const [path, body] of requests) {
      for (const stream of [false, true]) {
        const { status, text } = await post(url + path, { model: "public", stream, ...body });
        expect(status, `${path}: ${text}`).toBe(200);
      }
    }
  }

  const page = await metrics();
  const count = (name: string, labels: object) => sumOf(page, `parsewatch_${name}_total`, labels);
  expect(count("responses", { model: "public" })).toBe(60);
  for (const { id, count: served } of [sound, bad]) expect(count("responses", { upstream: id })).toBe(served);
  const misroutes = (upstream: string) => count("anomalies", { upstream, api: "chat", kind: "misroute" });
  expect([misroutes(sound.id), misroutes(bad.id)]).toEqual([0, count("responses", { upstream: bad.id, api: "chat" })]);
});
