/** Kilo's CLI is a fork of V1. It reads the same variables under its own name. */
export function withForks<Env extends NodeJS.ProcessEnv>(env: Env): Env {
  const renamed = Object.entries(env).map(([name, value]) => [name.replace(/^OPENCODE_/, "KILO_"), value])
  return { ...env, ...Object.fromEntries(renamed) }
}
