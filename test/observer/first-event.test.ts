import { expect, test } from "vitest"
import { beginsWithError } from "../../observer/first-event.ts"

const events = (...all) => all.map((event) => `event: x\r\ndata: ${JSON.stringify(event)}\r\n\r\n`).join("")
const frame = (kind) => `\0\0\0\x7f\r:message-type\x07\0${String.fromCharCode(kind.length)}${kind}{}`

test.each([
  ["an error after a ping", `: waiting\n\n${events({ type: "ping" }, { type: "error", error: {} })}`, true],
  ["a response that fails as it opens", events({ type: "response.created" }, { type: "response.failed" }), true],
  ["an error without a type", events({ error: { code: 502 } }), true],
  ["an error that is not streamed", JSON.stringify([{ error: { code: 429 } }], null, 2), true],
  ["an exception of Bedrock's", frame("exception"), true],
  ["an event of Bedrock's", frame("event"), false],
  ["an error after the model has begun", events({ type: "message_start" }, { type: "error" }), false],
  ["a reply that has no error", events({ choices: [], error: null }), false],
  ["an empty answer", "", false],
])("%s is told apart, and the host reads all of it", async (_, text, isError) => {
  const pieces = text.match(/.{1,7}/gs) ?? []
  const response = new Response(ReadableStream.from(pieces.map((piece) => Buffer.from(piece))))
  expect(await Promise.all([beginsWithError(response), response.text()])).toEqual([isError, text])
})
