// Checks a value against a client's JSON Schema. It runs no pattern, fetches nothing, and gives up on a costly one.
import { type Json, listOf } from "../../wire/json.js";
import { LIMITS } from "../limits.js";
import { canonical, isAmong, isOutside, numberBreaks, stringBreaks } from "./bounds.js";
import { Effort } from "./effort.js";
import { declaredTypes, itemSchema, propertySchema, referred } from "./reading.js";
import { isFields, jsonTypeOf, member, plain } from "./values.js";

/** In order, so that "all of" is the least of its parts and "any of" the greatest. */
enum Fit {
  Breaks,
  /** A part of the schema could not be understood. */
  Unclear,
  /** It fits, but for a keyword that is not run. */
  Presumed,
  Fits,
}

const VERDICTS = ["breaks", "unclear", "fits", "fits"] as const;

type SchemaVerdict = (typeof VERDICTS)[number];

/** `pattern`, `format` and the `unevaluated` keywords are taken to hold, and never lead to "breaks". */
export function checkSchema(schema: unknown, value: unknown, effort = new Effort()): SchemaVerdict {
  return VERDICTS[effort.attempt(() => new Walk(schema, effort).fit(schema, value)) ?? Fit.Unclear];
}

function opposite(fit: Fit): Fit {
  if (fit === Fit.Fits) return Fit.Breaks;
  return fit === Fit.Breaks ? Fit.Fits : fit;
}

const presumedIf = (keyword: unknown) => (keyword === undefined ? Fit.Fits : Fit.Presumed);

class Walk {
  private depth = 0;
  private readonly targets = new Map<unknown, unknown>();

  constructor(
    private readonly root: unknown,
    private readonly effort: Effort,
  ) {}

  fit(schema: unknown, exact: unknown): Fit {
    this.effort.spend();
    if (schema === undefined || schema === true) return Fit.Fits;
    if (schema === false) return Fit.Breaks;
    if (!isFields(schema) || this.depth === LIMITS.schemaDepth) return Fit.Unclear;
    const value = plain(exact);
    if (value === null && schema.nullable === true) return Fit.Fits;
    this.depth++;
    let fit = this.identity(schema, value);
    if (fit !== Fit.Breaks) fit = Math.min(fit, this.contents(schema, value));
    if (fit !== Fit.Breaks) fit = Math.min(fit, this.combinations(schema, value));
    this.depth--;
    return fit;
  }

  private identity(schema: Json, value: unknown): Fit {
    const types = declaredTypes(schema, this.effort);
    const type = jsonTypeOf(value);
    if (types?.includes(type) === false) {
      // If `type` rules out every option of `enum`, the schema contradicts itself and the model is not at fault.
      const options = listOf(schema.enum);
      const isOption = options.length > 0 && isAmong(options, value, this.effort);
      return isOption && !options.some((option) => types.includes(jsonTypeOf(option))) ? Fit.Unclear : Fit.Breaks;
    }
    if (schema.const !== undefined && !isAmong([schema.const], value, this.effort)) return Fit.Breaks;
    if (Array.isArray(schema.enum) && !isAmong(schema.enum, value, this.effort)) {
      // If `type` allows the value and `enum` has nothing of its type, the schema is likely miswritten: an array's
      // `enum` that belongs on its items, numbers in quotes, or a forgotten null.
      const sort = (one: unknown) => jsonTypeOf(one).replace("integer", "number");
      this.effort.spend(schema.enum.length);
      return types && !schema.enum.some((option) => sort(option) === sort(value)) ? Fit.Unclear : Fit.Breaks;
    }
    return types === undefined && schema.type !== undefined ? Fit.Presumed : Fit.Fits;
  }

  private contents(schema: Json, value: unknown): Fit {
    if (Array.isArray(value)) return this.array(schema, value);
    if (isFields(value)) return this.object(schema, value);
    if (typeof value === "number") return numberBreaks(schema, value) ? Fit.Breaks : presumedIf(schema.format);
    if (typeof value !== "string") return Fit.Fits;
    return stringBreaks(schema, value, this.effort) ? Fit.Breaks : presumedIf(schema.pattern ?? schema.format);
  }

  private array(schema: Json, items: unknown[]): Fit {
    if (isOutside(items.length, schema.minItems, schema.maxItems)) return Fit.Breaks;
    if (schema.uniqueItems === true && new Set(items.map((item) => canonical(item, this.effort))).size < items.length) {
      return Fit.Breaks;
    }
    const each = this.all(items, (item, index) => this.fit(itemSchema(schema, index), item));
    return Math.min(each, this.contains(schema, items), presumedIf(schema.unevaluatedItems));
  }

  private contains({ contains, minContains = 1, maxContains }: Json, items: unknown[]): Fit {
    if (contains === undefined) return Fit.Fits;
    const fits = items.map((item) => this.fit(contains, item));
    return counted(fits, minContains, maxContains);
  }

  private object(schema: Json, value: Json): Fit {
    const keys = Object.keys(value);
    this.effort.spend(keys.length);
    if (isOutside(keys.length, schema.minProperties, schema.maxProperties)) return Fit.Breaks;
    if (this.has(value, schema.required) === Fit.Breaks) return Fit.Breaks;
    const each = this.all(keys, (key) =>
      Math.min(this.fit(propertySchema(schema, key), value[key]), this.key(schema, key, value)),
    );
    return Math.min(each, presumedIf(schema.patternProperties ?? schema.unevaluatedProperties));
  }

  /** What follows from an object's having this key. */
  private key(schema: Json, key: string, value: Json): Fit {
    const { propertyNames, dependencies, dependentRequired, dependentSchemas } = schema;
    if (!(propertyNames !== undefined || dependencies || dependentRequired || dependentSchemas)) return Fit.Fits;
    const needs = [dependencies, dependentRequired, dependentSchemas].map((byKey) => member(byKey, key));
    const met = this.all(needs, (need) => (Array.isArray(need) ? this.has(value, need) : this.fit(need, value)));
    return Math.min(met, this.fit(propertyNames, key));
  }

  private has(value: Json, names: unknown): Fit {
    this.effort.spend(listOf(names).length);
    return listOf(names).some((name) => typeof name === "string" && !Object.hasOwn(value, name))
      ? Fit.Breaks
      : Fit.Fits;
  }

  private combinations(schema: Json, value: unknown): Fit {
    const { $ref, allOf, anyOf, oneOf, not } = schema;
    const against = (part: unknown) => this.fit(part, value);
    return Math.min(
      $ref === undefined ? Fit.Fits : against(this.target($ref)),
      (schema.$dynamicRef ?? schema.$recursiveRef) === undefined ? Fit.Fits : Fit.Unclear,
      this.all(listOf(allOf), against),
      listOf(anyOf).length === 0 ? Fit.Fits : this.any(listOf(anyOf), value),
      listOf(oneOf).length === 0 ? Fit.Fits : counted(listOf(oneOf).map(against), 1, 1),
      not === undefined ? Fit.Fits : opposite(against(not)),
      schema.if === undefined ? Fit.Fits : this.condition(schema, value),
    );
  }

  /** Null, which is no schema and so unclear, if the reference leads nowhere. */
  private target(ref: unknown): unknown {
    if (!this.targets.has(ref)) this.targets.set(ref, referred(ref, this.root, this.effort) ?? null);
    return this.targets.get(ref);
  }

  private condition(schema: Json, value: unknown): Fit {
    const test = this.fit(schema.if, value);
    if (test === Fit.Fits) return this.fit(schema.then, value);
    if (test === Fit.Breaks) return this.fit(schema.else, value);
    return Math.min(test, Math.max(this.fit(schema.then, value), this.fit(schema.else, value)));
  }

  private any(options: readonly unknown[], value: unknown): Fit {
    let fit = Fit.Breaks;
    for (let index = 0; index < options.length && fit !== Fit.Fits; index++) {
      fit = Math.max(fit, this.fit(options[index], value));
    }
    return fit;
  }

  private all<T>(parts: readonly T[], fitOf: (part: T, index: number) => Fit): Fit {
    let fit = Fit.Fits;
    for (let index = 0; index < parts.length && fit !== Fit.Breaks; index++) {
      fit = Math.min(fit, fitOf(parts[index] as T, index));
    }
    return fit;
  }
}

/** Whether the number of parts that fit is within bounds, when some of them may or may not. */
function counted(fits: Fit[], least: unknown, most: unknown): Fit {
  const sure = fits.filter((fit) => fit === Fit.Fits).length;
  const possible = fits.filter((fit) => fit !== Fit.Breaks).length;
  if (isOutside(possible, least, undefined) || isOutside(sure, undefined, most)) return Fit.Breaks;
  if (!isOutside(sure, least, undefined) && !isOutside(possible, undefined, most)) return Fit.Fits;
  return fits.includes(Fit.Unclear) ? Fit.Unclear : Fit.Presumed;
}
