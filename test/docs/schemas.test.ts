import { expect, test } from "vitest"
import * as z from "zod/mini"
import { projectConfigSchema, userConfigSchema } from "../../candidates/settings-schema.ts"
import { receipt, record } from "../../records/schema.ts"

test.each([
  ["project-config", projectConfigSchema],
  ["user-config", userConfigSchema],
  ["receipt", receipt],
  ["record", record],
])("the published schema %s is the one that is enforced", async (name, schema) => {
  const json = JSON.stringify(z.toJSONSchema(schema, { io: "input" }), null, 2)
  await expect(`${json}\n`).toMatchFileSnapshot(`../../docs/schemas/${name}.json`)
})
