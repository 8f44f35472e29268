// Answers a conversation with a real model, at temperature 0.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import type { Conversation, Reply } from "../../qualification/provider/types.ts"
import { sha256 } from "../../workspace/digest.ts"
import { lazy } from "../../workspace/lazy.ts"
import { MODELS_HOME } from "./hub.ts"

/** The tools are in OpenAI's chat format. If there are any, the model must call one. Left to choose, a small model mostly answers in prose. */
export type Engine = (conversation: Pick<Conversation, "system" | "messages">, tools: object[]) => Promise<Reply>

export const AT_ONCE = 4
const MOST_TOKENS = 160

/** `URL#NAME` is a server in OpenAI's chat format, whose key is in OPENAI_API_KEY. */
export function remoteEngine(address: string): Engine {
  const [url, model] = address.split("#")
  return async ({ system, messages }, tools) => {
    const history = messages.map(({ role, text, calls, answers }) => ({
      role,
      content: text,
      tool_call_id: answers,
      tool_calls: calls?.map(({ id, name, input }) => ({
        id,
        type: "function",
        function: { name, arguments: JSON.stringify(input) },
      })),
    }))
    const response = await fetch(`${url}/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
      body: JSON.stringify({
        model,
        temperature: 0,
        messages: [{ role: "system", content: system.join("\n") }, ...history],
        ...(tools.length > 0 && { tools, tool_choice: "required" }),
      }),
    })
    if (!response.ok) return { status: response.status, text: await response.text() }
    const { content, tool_calls: calls = [] } = (await response.json()).choices[0].message
    return {
      text: content ?? undefined,
      calls: calls.map(({ function: call }) => ({ name: call.name, input: JSON.parse(call.arguments) })),
    }
  }
}

const turn = (role: string, text: string): string => `<|im_start|>${role}\n${text}<|im_end|>\n`
const CALL = '<tool_call>\n{"name":"write","arguments":'
const WITHOUT_THINKING = "<think>\n\n</think>\n"

/** SmolLM3's format, in which a tool's result is a user's turn. The tools come first, so that all runs share them in the cache. */
function toPrompt({ system, messages }: Parameters<Engine>[0], tools: object[]): string {
  const offer = `### Tools\n\nThese functions can be called:\n<tools>\n${tools.map((tool) => JSON.stringify(tool.function)).join("\n")}\n</tools>\n\nCall one like this:\n<tool_call>\n{"name": <function-name>, "arguments": <args-json-object>}\n</tool_call>\n\n`
  const turns = messages.map(({ role, text, calls = [] }) => {
    const made = calls.map(
      ({ name, input }) => `<tool_call>\n${JSON.stringify({ name, arguments: input })}\n</tool_call>`,
    )
    return role === "assistant" ? turn(role, WITHOUT_THINKING + text + made.join("\n")) : turn("user", text)
  })
  const opening = turn(
    "system",
    `Reasoning Mode: /no_think\n\n${tools.length > 0 ? offer : ""}## Custom Instructions\n\n${system.join("\n")}`,
  )
  return `${opening}${turns.join("")}<|im_start|>assistant\n${WITHOUT_THINKING}${tools.length > 0 ? CALL : ""}`
}

/** The model often leaves out the last brace, which a server's grammar would force. Any other call that is not JSON stays text. */
function toReply(text: string): Reply {
  try {
    const { name, arguments: input } = JSON.parse(
      `${CALL}${text}`.replace("<tool_call>", "").replace(/\}+\s*<\/tool_call>$/, "}}"),
    )
    return { calls: [{ name, input: { ...input } }] }
  } catch {
    return { text }
  }
}

const load = lazy(async () => {
  const [{ getLlama }, { weights }] = await Promise.all([import("node-llama-cpp"), import("./weights.ts")])
  const llama = await getLlama({ gpu: false, build: "never", maxThreads: availableParallelism(), logLevel: "error" })
  const model = await llama.loadModel({ modelPath: await weights() })
  const context = await model.createContext({ contextSize: 4096, sequences: AT_ONCE, threads: availableParallelism() })
  return { model, idle: Array.from({ length: AT_ONCE }, () => context.getSequence()) }
})

async function complete(prompt: string): Promise<string> {
  const { model, idle } = await load()
  const [tokens, sequence] = [model.tokenize(prompt, true), idle.pop()]
  await sequence.adaptStateToTokens(tokens.slice(0, -1), false)
  const answer: number[] = []
  for await (const token of sequence.evaluate(tokens.slice(sequence.nextTokenIndex), { temperature: 0 }))
    if (answer.push(token) === MOST_TOKENS || model.detokenize([token], true) === "</tool_call>") break
  idle.push(sequence)
  return model.detokenize(answer, true)
}

/** A host that tires of waiting asks again, and then waits for the same answer. */
const underWay = new Map<string, Promise<string>>()

/** The same prompt gets the same answer, so each is worked out once and kept. A study that is interrupted then goes on. */
async function answerTo(prompt: string): Promise<string> {
  const folder = join(MODELS_HOME, "answers")
  const file = join(folder, sha256(prompt))
  mkdirSync(folder, { recursive: true })
  if (!existsSync(file)) {
    if (!underWay.has(prompt)) underWay.set(prompt, complete(prompt))
    writeFileSync(file, JSON.stringify({ prompt, answer: await underWay.get(prompt) }))
  }
  return JSON.parse(readFileSync(file, "utf8")).answer
}

const FIRST_ARGUMENT = '{"filePath":"'

/** A server's grammar would allow no call without its arguments, so such a one is begun again with the first. */
export const localEngine: Engine = async (conversation, tools) => {
  const prompt = toPrompt(conversation, tools)
  const answer = await answerTo(prompt)
  const isEmpty = tools.length > 0 && /^\s*\{\}/.test(answer)
  return toReply(isEmpty ? FIRST_ARGUMENT + (await answerTo(prompt + FIRST_ARGUMENT)) : answer)
}
