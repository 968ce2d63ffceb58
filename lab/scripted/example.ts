// A value that fits a JSON schema.
export interface Schema {
  $ref?: string;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  properties?: Record<string, Schema>;
  items?: Schema;
  minItems?: number;
  minimum?: number;
  minLength?: number;
  maxLength?: number;
}

const MAX_DEPTH = 16;

const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

function follow(reference: string, root: Schema): Schema {
  const path = reference.split("/").slice(1);
  return path.reduce<unknown>((node, key) => (isRecord(node) ? node[key] : undefined), root) ?? {};
}

/** Takes from `wish` what the schema has room for, and makes up the rest. */
export function example(schema: Schema, wish?: unknown, root = schema, depth = 0): unknown {
  if (depth > MAX_DEPTH) throw new Error(`The scripted model fills no schema deeper than ${MAX_DEPTH} levels.`);
  const inner = (part: Schema, partWish?: unknown) => example(part, partWish, root, depth + 1);
  if (schema.$ref) return inner(follow(schema.$ref, root), wish);
  const branch = (schema.anyOf ?? schema.oneOf)?.[0];
  if (branch) return inner({ type: schema.type, ...branch }, wish);
  if (schema.const !== undefined) return schema.const;
  if (schema.enum) return schema.enum.includes(wish) ? wish : schema.enum[0];
  if (schema.properties) {
    const wishes = isRecord(wish) ? wish : {};
    return Object.fromEntries(Object.entries(schema.properties).map(([key, part]) => [key, inner(part, wishes[key])]));
  }
  switch ([schema.type].flat()[0]) {
    case "object":
      return isRecord(wish) ? wish : {};
    case "array":
      return Array.from({ length: schema.minItems || 1 }, () => inner(schema.items ?? {}, [wish].flat()[0]));
    case "integer":
    case "number":
      return schema.minimum ?? 1;
    case "boolean":
      return true;
    case "null":
      return null;
    case "string":
      return (typeof wish === "string" ? wish : "green").padEnd(schema.minLength ?? 0, "!").slice(0, schema.maxLength);
    default:
      return wish ?? "green";
  }
}
