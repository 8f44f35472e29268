// A real model behind Ollama, which cuts long requests.
import { execFileSync } from "node:child_process"
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import which from "which"
import { freePort } from "../../audit/host-server.ts"
import { startProcess } from "../../workspace/process.ts"
import { download, MODELS_HOME as HOME } from "./hub.ts"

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
function install(program: string, condaPackage: string): string {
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
async function serve(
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

/** Serves a ChatML model of the hub under the name `local`. */
export async function startOllama(model: string, env: NodeJS.ProcessEnv = {}): Promise<Server> {
  const [binary, folder] = [install("ollama", "ollama=*=cpu*"), await download(model, FILES)]
  const launch = (port: number) => ({
    args: ["serve"],
    env: { OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1", OLLAMA_NOPRUNE: "1", ...env },
  })
  const server = await serve(binary, launch, "/api/version")
  const ollama = (...args: string[]): string =>
    execFileSync(binary, args, { cwd: folder, env: { HOME, OLLAMA_HOST: server.url }, encoding: "utf8", stdio: "pipe" })
  writeFileSync(join(folder, "Modelfile"), `FROM .\nTEMPLATE """${TEMPLATE}"""\nPARAMETER num_predict 24\n`)
  ollama("create", "local")
  return server
}
