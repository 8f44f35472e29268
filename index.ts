export type * from "./compiler/types.ts"
