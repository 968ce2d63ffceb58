import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { HOST } from "../engines.js";
import type { LabFamily } from "../families.js";
import { type Question, speak } from "./model.js";

/** Serves the scripted model to an engine's stand-in, and gives its URL. `LAB_TRACE` prints each exchange. */
export async function serveScriptedModel(family: LabFamily, preamble?: string): Promise<string> {
  const server = createServer(async (request, response) => {
    try {
      const question = (await json(request)) as Question;
      if (process.env.LAB_TRACE) console.error(`lab: asked ${JSON.stringify(question)}`);
      const said = JSON.stringify(speak(question, family, preamble));
      if (process.env.LAB_TRACE) console.error(`lab: said ${said}`);
      response.end(said);
    } catch (error) {
      // A worker cannot fail one request, so the model says what is wrong.
      const message = `lab: ${(error as Error).message}`;
      console.error(message);
      response.end(JSON.stringify(message));
    }
  });
  await once(server.listen(0, HOST), "listening");
  return `http://${HOST}:${(server.address() as AddressInfo).port}`;
}
