import { waybill } from "../../test/support/command.ts"
import { openEndpoint } from "./endpoint.ts"
import { MODEL, openUser } from "./study.ts"

export async function run(model: string): Promise<void> {
  console.log(`\n\`qualify --model\`, with ${model}`)
  const endpoint = await openEndpoint(model)
  for (const line of ["v1", "v2"] as const) {
    const user = await openUser(line, endpoint)
    const args = ["qualify", "--host", user.host.binary, "--model", MODEL, "--json"]
    const { code, json } = await waybill(args, { cwd: user.project("app", { "a.txt": "" }), env: user.env })
    const { verdict, calls } = json()
    console.log(
      `  ${user.host.version}: ${verdict}; ${calls.map((call) => `${call.verdict} ${JSON.stringify(call.usage)}`).join(", ")}`,
    )
    if (code !== 0) process.exitCode = 1
    await user.close()
  }
  await endpoint.close()
}
