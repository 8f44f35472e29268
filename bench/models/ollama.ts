// A real model behind a real server. Programs and weights go into the user's cache, never into the checkout.
import { execFileSync } from "node:child_process"
import { createWriteStream, existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { pipeline } from "node:stream/promises"
import { setTimeout as sleep } from "node:timers/promises"
import which from "which"
import { freePort } from "../../audit/host-server.ts"
import { cacheFolder } from "../../workspace/folders.ts"
import { startProcess } from "../../workspace/process.ts"

const HOME = join(cacheFolder(process.env), "models")
const HUB = process.env.HF_ENDPOINT ?? "https://huggingface.co"
const FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "model.safetensors"]

/** ChatML, with tools. Ollama refuses a request with tools unless the template shows them. */
const TEMPLATE = `{{- if or .System .Tools }}<|im_start|>system
{{ .System }}{{ range .Tools }}
{{ .Function }}{{ end }}<|im_end|>
{{ end }}{{- range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
`

export interface Server {
  url: string
  /** What it has printed so far. */
  log(): string
  stop(): Promise<void>
}

/** The program on PATH, or else conda-forge's build of it. */
export function install(program: string, condaPackage: string): string {
  const prefix = join(HOME, "programs", program)
  const found = which.sync(program, { nothrow: true }) ?? join(prefix, "bin", program)
  if (existsSync(found)) return found
  if (!which.sync("micromamba", { nothrow: true }))
    throw new Error(`Put ${program} on PATH, or micromamba to install it.`)
  execFileSync("micromamba", [
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    prefix,
    "--channel",
    "conda-forge",
    condaPackage,
  ])
  return found
}

/** Starts a program on a free loopback port, and waits until `path` answers. */
export async function serve(
  binary: string,
  launch: (port: number) => { args: string[]; env?: NodeJS.ProcessEnv },
  path: string,
): Promise<Server> {
  const port = await freePort()
  const { args, env } = launch(port)
  const running = startProcess(binary, args, { env: { PATH: process.env.PATH, HOME, ...env } })
  const url = `http://127.0.0.1:${port}`
  const answers = async (): Promise<void> => {
    while (!(await fetch(url + path).catch(() => undefined))?.ok) await sleep(200, undefined, { ref: false })
  }
  await running.wait(`${binary} to start`, answers())
  return { url, log: running.output, stop: running.kill }
}

async function download(model: string): Promise<string> {
  const folder = join(HOME, "weights", model)
  for (const file of FILES.filter((name) => !existsSync(join(folder, name)))) {
    const response = await fetch(`${HUB}/${model}/resolve/main/${file}`)
    if (!response.ok || !response.body) throw new Error(`The hub answered ${response.status} for ${file} of ${model}.`)
    const path = join(folder, file)
    mkdirSync(dirname(path), { recursive: true })
    await pipeline(response.body, createWriteStream(`${path}.part`))
    renameSync(`${path}.part`, path)
  }
  return folder
}

/** Serves a ChatML model of the hub under the name `local`. `weights` is its GGUF file, for other servers. */
export async function startOllama(model: string, env: NodeJS.ProcessEnv = {}): Promise<Server & { weights: string }> {
  const [binary, folder] = [install("ollama", "ollama=*=cpu*"), await download(model)]
  const launch = (port: number) => ({
    args: ["serve"],
    env: { OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1", OLLAMA_NOPRUNE: "1", ...env },
  })
  const server = await serve(binary, launch, "/api/version")
  const ollama = (...args: string[]): string =>
    execFileSync(binary, args, { cwd: folder, env: { HOME, OLLAMA_HOST: server.url }, encoding: "utf8", stdio: "pipe" })
  writeFileSync(join(folder, "Modelfile"), `FROM .\nTEMPLATE """${TEMPLATE}"""\nPARAMETER num_predict 24\n`)
  ollama("create", "local")
  return { ...server, weights: /^FROM (\/.*)$/m.exec(ollama("show", "--modelfile", "local"))?.[1] ?? "" }
}
