import { waybill } from "../../test/support/command.ts"
import type { Engine } from "./engine.ts"
import { MODEL, openUser, SHORT_AGENT } from "./study.ts"

export async function run(engine: Engine): Promise<void> {
  console.log("\n`qualify --model`")
  for (const line of ["v1", "v2"] as const) {
    const user = await openUser(
      line,
      (request) => (request.purpose === "step" ? engine(request, []) : undefined),
      SHORT_AGENT,
    )
    const args = ["qualify", "--host", user.host.binary, "--model", MODEL, "--json"]
    const { code, json } = await waybill(args, { cwd: user.project("app", { "a.txt": "" }), env: user.env })
    const { verdict, calls } = json()
    console.log(`  ${user.host.version}: ${verdict}; ${calls.map((call) => call.verdict).join(", ")}`)
    if (code !== 0) process.exitCode = 1
    await user.close()
  }
}
