// SmolLM3 as one GGUF file at four bits. Its makers' own download is safetensors at sixteen.
import {
  appendFileSync,
  closeSync,
  existsSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { GGMLQuantizationType as Format, serializeGgufMetadata, GGUFValueType as Type } from "@huggingface/gguf"
import { download } from "./hub.ts"

export const MODEL = "HuggingFaceTB/SmolLM3-3B"
const SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
const BLOCK = 32

const NAMES = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  q_proj: "attn_q",
  k_proj: "attn_k",
  v_proj: "attn_v",
  o_proj: "attn_output",
  gate_proj: "ffn_gate",
  up_proj: "ffn_up",
  down_proj: "ffn_down",
}

function readAt(file: string, position: number, length: number): Buffer {
  const [bytes, handle] = [Buffer.alloc(length), openSync(file, "r")]
  readSync(handle, bytes, 0, length, position)
  closeSync(handle)
  return bytes
}

function tensorsIn(file: string) {
  const length = Number(readAt(file, 0, 8).readBigUInt64LE())
  const { __metadata__: _, ...header } = JSON.parse(readAt(file, 8, length).toString())
  return Object.entries<{ shape: number[]; data_offsets: number[] }>(header).map(([name, { shape, data_offsets }]) => {
    const [layer, kind] = [/layers\.(\d+)/.exec(name)?.[1], NAMES[name.split(".").at(-2)]]
    const format = shape.length === 1 ? Format.F32 : layer ? Format.Q4_0 : Format.Q8_0
    const [from, to] = data_offsets
    const size = ((to - from) / 2 / BLOCK) * { [Format.F32]: 128, [Format.Q4_0]: 18, [Format.Q8_0]: 34 }[format]
    return {
      name: `${layer ? `blk.${layer}.` : ""}${kind}.weight`,
      shape,
      format,
      size,
      read: () => readAt(file, 8 + length + from, to - from),
    }
  })
}

/** From bfloat16. The engine wants the two halves of each head of a query or a key interleaved. */
function toFloats(bytes: Buffer, width: number, headSize?: number): Float32Array {
  const [halves, words] = [new Uint16Array(bytes.buffer), new Uint32Array(bytes.length / 2)]
  for (let row = 0; row < halves.length / width; row++) {
    const inHead = headSize ? row % headSize : 0
    const from = (row - inHead + (inHead >> 1) + (inHead & 1) * ((headSize ?? 0) / 2)) * width
    for (let at = 0; at < width; at++) words[row * width + at] = halves[from + at] << 16
  }
  return new Float32Array(words.buffer)
}

function toHalf(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(Math.abs(value))))
  return (value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + Math.round(Math.abs(value) * 2 ** (10 - exponent))
}

/** Each block is a scale, and then 32 small integers. */
function quantise(values: Float32Array, isNarrow: boolean): Buffer {
  const size = isNarrow ? 18 : 34
  const bytes = Buffer.alloc((values.length / BLOCK) * size)
  for (let from = 0, to = 0; from < values.length; from += BLOCK, to += size) {
    let peak = 0
    for (let at = from; at < from + BLOCK; at++) if (Math.abs(values[at]) > Math.abs(peak)) peak = values[at]
    const scale = isNarrow ? peak / -8 : Math.abs(peak) / 127
    const inverse = scale && 1 / scale
    bytes.writeUInt16LE(toHalf(scale), to)
    for (let at = 0; at < BLOCK; at++) {
      const value = values[from + at] * inverse
      if (isNarrow) bytes[to + 2 + (at & 15)] |= Math.min(15, (value + 8.5) | 0) << ((at >> 4) * 4)
      else bytes[to + 2 + at] = Math.round(value)
    }
  }
  return bytes
}

function metadataOf(config, { model, added_tokens: added }) {
  const [whole, real, text] = [Type.UINT32, Type.FLOAT32, Type.STRING].map((type) => (value) => ({ type, value }))
  const list = (subType, value) => ({ type: Type.ARRAY, subType, value })
  const tokens = Object.entries<number>(model.vocab)
    .sort(([, a], [, b]) => a - b)
    .map(([token]) => token)
  const [NORMAL, CONTROL, USER_DEFINED] = [1, 3, 4]
  return {
    "general.architecture": text("smollm3"),
    "smollm3.block_count": whole(config.num_hidden_layers),
    "smollm3.context_length": whole(config.max_position_embeddings),
    "smollm3.embedding_length": whole(config.hidden_size),
    "smollm3.feed_forward_length": whole(config.intermediate_size),
    "smollm3.attention.head_count": whole(config.num_attention_heads),
    "smollm3.attention.head_count_kv": whole(config.num_key_value_heads),
    "smollm3.attention.layer_norm_rms_epsilon": real(config.rms_norm_eps),
    "smollm3.rope.freq_base": real(config.rope_theta),
    "tokenizer.ggml.model": text("gpt2"),
    "tokenizer.ggml.pre": text("smaug-bpe"),
    "tokenizer.ggml.tokens": list(Type.STRING, [...tokens, ...added.map(({ content }) => content)]),
    "tokenizer.ggml.token_type": list(Type.INT32, [
      ...tokens.map(() => NORMAL),
      ...added.map(({ special }) => (special ? CONTROL : USER_DEFINED)),
    ]),
    "tokenizer.ggml.merges": list(
      Type.STRING,
      model.merges.map((pair) => pair.join(" ")),
    ),
    "tokenizer.ggml.bos_token_id": whole(config.bos_token_id),
    "tokenizer.ggml.eos_token_id": whole(config.eos_token_id),
  }
}

const littleEndian = (...numbers: (number | bigint)[]): Buffer[] =>
  numbers.map((each) => Buffer.from((typeof each === "bigint" ? BigUint64Array.of(each) : Uint32Array.of(each)).buffer))

/** Downloads and converts the model, once. */
export async function weights(): Promise<string> {
  const target = join(await download(MODEL, []), "q4_0.gguf")
  if (existsSync(target)) return target
  const folder = await download(MODEL, ["config.json", "tokenizer.json", ...SHARDS])
  const [config, tokenizer] = ["config", "tokenizer"].map((name) =>
    JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8")),
  )
  const tensors = SHARDS.flatMap((shard) => tensorsIn(join(folder, shard)))
  const metadata = metadataOf(config, tokenizer)
  const counts = {
    version: { type: Type.UINT32, value: 3 },
    tensor_count: { type: Type.UINT64, value: BigInt(tensors.length) },
    kv_count: { type: Type.UINT64, value: BigInt(Object.keys(metadata).length) },
  }
  let offset = 0
  const listing = tensors.flatMap(({ name, shape, format, size }) => {
    offset += size
    const numbers = littleEndian(shape.length, ...shape.toReversed().map(BigInt), format, BigInt(offset - size))
    return [...littleEndian(BigInt(name.length)), Buffer.from(name), ...numbers]
  })
  const header = Buffer.concat([serializeGgufMetadata({ ...counts, ...metadata }, { alignment: 1 }), ...listing])
  writeFileSync(`${target}.part`, Buffer.concat([header], Math.ceil(header.length / BLOCK) * BLOCK))
  for (const { name, shape, format, read } of tensors) {
    const headSize = /attn_[qk]\./.test(name) ? config.hidden_size / config.num_attention_heads : undefined
    const values = toFloats(read(), shape.at(-1), headSize)
    appendFileSync(
      `${target}.part`,
      format === Format.F32 ? Buffer.from(values.buffer) : quantise(values, format === Format.Q4_0),
    )
  }
  renameSync(`${target}.part`, target)
  return target
}
