import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

export type Files = Record<string, string | Uint8Array>

export function writeFiles(folder: string, files: Files, mode?: number): void {
  mkdirSync(folder, { recursive: true })
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content, { mode })
  }
}

/** A plugin that both lines load from its folder. */
export function writePlugin(folder: string, name: string, source: string): string {
  const manifest = { name, type: "module", exports: { "./server": "./index.js" } }
  writeFiles(folder, { "index.js": source, "package.json": JSON.stringify(manifest) })
  return folder
}

/** An environment that keeps a host inside `root`. Of ours it has only what programs need to start. */
export function homeEnvironment(root: string) {
  const { PATH = "", SystemRoot, PATHEXT, ComSpec } = process.env
  const home = join(root, "home")
  const temporary = join(root, "tmp")
  for (const folder of [home, temporary]) mkdirSync(folder, { recursive: true })
  return {
    PATH,
    ...(process.platform === "win32" && { SystemRoot, PATHEXT, ComSpec, USERPROFILE: home, TEMP: temporary }),
    HOME: home,
    TMPDIR: temporary,
    XDG_CONFIG_HOME: join(home, ".config"),
    XDG_DATA_HOME: join(home, ".local", "share"),
    XDG_STATE_HOME: join(home, ".local", "state"),
    XDG_CACHE_HOME: join(home, ".cache"),
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    KILO_TELEMETRY_LEVEL: "off",
  }
}

/** Sends whatever a host would still download to `url`, which refuses it. */
export function offlineEnvironment(url: string): Record<string, string> {
  return {
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    NO_PROXY: "127.0.0.1,localhost",
    npm_config_offline: "true",
    npm_config_registry: `${url}/`,
  }
}

/** V1 runs npm in every config folder that does not look installed. */
export function markInstalled(configFolder: string): void {
  const lock = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*", "@kilocode/plugin": "*" } } } }
  writeFiles(configFolder, { "package-lock.json": JSON.stringify(lock) })
  mkdirSync(join(configFolder, "node_modules"), { recursive: true })
}

/** Hosts look for ripgrep on PATH, then in their cache, and then download it. This ends the search at the cache. */
export function forestallRipgrep(cache: string): void {
  const script = "#!/bin/sh\necho 'ripgrep is not on PATH, and this sandbox downloads nothing' >&2\nexit 127\n"
  writeFiles(join(cache, "opencode", "bin"), { [process.platform === "win32" ? "rg.exe" : "rg"]: script }, 0o755)
}
