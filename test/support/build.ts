import { execFileSync } from "node:child_process"

/** Tests run the built command, so it must be as new as the source. */
export default function setup() {
  if (!process.env.WAYBILL_TEST_SOURCE) execFileSync("npm", ["run", "--silent", "bundle"], { stdio: "inherit" })
}
