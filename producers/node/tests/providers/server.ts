// The mock providers on one loopback port. `GET /requests` tells what they were sent.
import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { listen } from "../../../../clients/typescript/tests/support/ports.js";
import { AnthropicMock } from "./anthropic-mock.js";
import { ChatMock } from "./chat-mock.js";
import { type Json, objectOf } from "./json.js";
import type { Mock } from "./mock.js";
import { ResponsesMock } from "./responses-mock.js";
import { replyTo, Stall } from "./script.js";

export interface Received {
  path: string;
  transcript: string[];
  /** It was refused if there are any. */
  faults: string[];
}

export interface Providers {
  url: string;
  requests: Received[];
  close: () => void;
}

export async function startProviders(): Promise<Providers> {
  const mocks: Record<string, Mock> = {
    "/v1/messages": new AnthropicMock(),
    "/v1/responses": new ResponsesMock(),
    "/v1/chat/completions": new ChatMock(),
  };
  const requests: Received[] = [];

  function answer(path: string, mock: Mock, body: Json, response: ServerResponse): void {
    const [faults, transcript] = [[...mock.faults(body)], mock.transcript(body)];
    const reply = replyTo(transcript);
    if (!reply && !faults.length) faults.push("the script has no reply to this");
    requests.push({ path, transcript, faults });
    if (!reply || faults.length) {
      send(response, 400, { type: "error", error: { type: "invalid_request_error", message: faults.join("\n") } });
    } else if (body.stream) stream(response, mock.respond(body, reply), mock instanceof ChatMock);
    else send(response, 200, outcomeOf(mock.respond(body, reply)));
  }

  const server = createServer((request, response) => {
    const path = request.url!.split("?")[0]!;
    const mock = mocks[path];
    if (path === "/requests") send(response, 200, requests);
    else if (!mock) send(response, 404, { error: { message: `There is no ${path}` } });
    else void json(request).then((body) => answer(path, mock, objectOf(body), response));
  });
  return { url: await listen(server), requests, close: () => server.close().closeAllConnections() };
}

function send(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function stream(response: ServerResponse, events: Iterable<Json>, isChat: boolean): void {
  response.writeHead(200, { "content-type": "text/event-stream" });
  try {
    for (const event of events) {
      response.write(`${isChat ? "" : `event: ${event.type as string}\n`}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end(isChat ? "data: [DONE]\n\n" : "");
  } catch (error) {
    if (!(error instanceof Stall)) throw error;
  }
}

function outcomeOf(events: Generator<Json, Json>): Json {
  for (;;) {
    const { done, value } = events.next();
    if (done) return value;
  }
}
