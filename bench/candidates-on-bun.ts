import { run } from "./candidates.ts"

await run()
