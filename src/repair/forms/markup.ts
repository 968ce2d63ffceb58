// Native tool-call markup to calls. Each form is read strictly: anything missing or left over is no call.

import { FAMILIES } from "../../dialects/families.js";
import type { Form, Syntax } from "../../dialects/form.js";
import { FORMS } from "../../dialects/forms.js";
import { Cursor } from "./cursor.js";
import { readElementCall } from "./elements.js";
import { readGemmaCall } from "./gemma.js";
import { readHeadedCall, readJsonCall, readKeyedCall } from "./json.js";
import { readPythonCall } from "./python.js";
import type { CallStart, WrittenCall } from "./written.js";

const NAMED = new Set(FAMILIES.flatMap(({ calls = [] }) => calls));
/** A gateway cannot trust a model's name, so every family's forms are tried, in the table's order. */
const ALL = [...new Set(Object.entries(FORMS).flatMap(([id, forms]) => (NAMED.has(id) ? forms : [])))];
const MARKED = ALL.filter((form) => !form.bare);

/** The blocks that a text starts with, one after another. */
export class Markup {
  /** Those of the whole blocks. */
  readonly calls: WrittenCall[] = [];
  /** Where the last whole block ends. */
  end = 0;
  isBare = false;
  /** The tools that are called, in a whole block or not. */
  readonly names = new Set<string>();
  /** After the whole blocks another has begun, and is not whole. This is its form. */
  broken: Form | undefined;
  private readonly cursor: Cursor;
  /** The last attempt at a call began its arguments, and failed. */
  private endsInPart = false;
  private hasBegun = false;

  /** `startsAnswer`: the text may be in a form that has no marker. `only`: the forms to try, if not all. */
  constructor(text: string, startsAnswer: boolean, only?: readonly Form[]) {
    this.cursor = new Cursor(text);
    let forms = only ?? (startsAnswer ? ALL : MARKED);
    while (forms.some((form) => this.readBlock(form))) forms = only ?? MARKED;
  }

  /** More text may change the result. */
  get starved(): boolean {
    return this.cursor.starved;
  }

  /** Whatever stands before this offset is the markup's own, or an argument's text. It is 0 if no call has begun. */
  get reach(): number {
    return this.hasBegun ? this.cursor.reach : 0;
  }

  /** While it is starved, `reach` holds for good only as far as this. */
  get unsureFrom(): number {
    return this.cursor.unsureFrom;
  }

  private readBlock(form: Form): boolean {
    const { cursor } = this;
    cursor.at = this.end;
    const section = cursor.take(form.open);
    if (!section) return false;
    const calls: WrittenCall[] = [];
    for (let call = this.readCall(form); call; call = this.readCall(form)) {
      calls.push(call);
      cursor.take(form.between);
    }
    const agrees = calls.every(({ name }) => name === (section.name ?? name));
    if (calls.length === 0 || !agrees || !cursor.take(form.close)) return false;
    for (const call of calls)
      this.calls.push(form.ids?.test(call.id ?? "") === false ? { ...call, id: undefined } : call);
    this.end = cursor.at;
    cursor.reach = cursor.at;
    this.isBare ||= form.bare === true;
    if (!this.endsInPart) this.broken = undefined;
    return true;
  }

  private readCall(form: Form): WrittenCall | undefined {
    const { cursor } = this;
    const from = cursor.at;
    this.endsInPart = false;
    const begin = (name?: string) => {
      if (name !== undefined) this.names.add(name);
      this.endsInPart = true;
      this.hasBegun = true;
      if (!form.bare) this.broken = form;
    };
    for (const syntax of form.calls) {
      const tag = cursor.take(syntax.open);
      const call = tag && readShape({ cursor, name: tag.name ?? "", id: tag.id, begin }, syntax, form);
      if (call && cursor.take(syntax.close)) {
        begin(call.name);
        return call;
      }
      cursor.at = from;
    }
    return undefined;
  }
}

function readShape(reading: CallStart, syntax: Syntax, form: Form): WrittenCall | undefined {
  switch (syntax.shape) {
    case "json":
      return syntax.nameIsKey ? readKeyedCall(reading) : readJsonCall(reading, form.bare === true);
    case "header":
      return readHeadedCall(reading);
    case "elements":
      return readElementCall(reading, syntax.argument);
    case "python":
      return readPythonCall(reading);
    case "gemma":
      return readGemmaCall(reading, syntax.quote);
  }
}
