/** What a controller sent, and the same decoded, with the keys of nvme-cli's JSON. */
export interface Page<Data> {
  readonly bytes: Uint8Array;
  /** A field of 64 bits or more is a bigint, so that it is always exact. */
  readonly data: Data;
}

/** How nvme-cli writes a number in its text. */
export type Notation = "decimal" | "hex" | "percent" | "kelvins" | "units" | "status" | "trtype";

/** How nvme-cli shows one field of a layout. */
export interface PageField {
  /** Its key in JSON. Without one, it is only in the text. */
  readonly key?: string;
  /** Its name in the text, where that is not the key. */
  readonly label?: string;
  /** Decimal unless given. */
  readonly notation?: Notation;
  /** It is left out while it is zero. */
  readonly isOptional?: true;
}

/** The fields that are shown, in the order in which they are. */
export type PageFields<Values> = { readonly [Name in keyof Values]?: PageField };

type KeyIf<Field, Condition> = Field extends { key: infer Key extends string } & Condition
  ? Key
  : never;
type Optional = { isOptional: true };

export type Keyed<Values, Fields extends PageFields<Values>> = {
  readonly [
    Name in keyof Fields & keyof Values as Exclude<
      KeyIf<Fields[Name], unknown>,
      KeyIf<Fields[Name], Optional>
    >
  ]: Values[Name];
} & {
  readonly [Name in keyof Fields & keyof Values as KeyIf<Fields[Name], Optional>]?: Values[Name];
};

/** Each field that is to be shown, with its value. */
export function shownFields<Values>(
  values: Values,
  fields: PageFields<Values>,
): [PageField, Values[keyof Values]][] {
  return (Object.entries(fields) as [keyof Values, PageField][]).flatMap(([name, field]) =>
    field.isOptional && !values[name] ? [] : [[field, values[name]]],
  );
}

export function keyed<Values, Fields extends PageFields<Values>>(
  values: Values,
  fields: Fields,
): Keyed<Values, Fields> {
  const entries = shownFields(values, fields).flatMap(([{ key }, value]) =>
    key === undefined ? [] : [[key, value]],
  );
  return Object.fromEntries(entries) as Keyed<Values, Fields>;
}

/** Bits `high` down to `low` of a dword, as the standard numbers them. */
export function bitsOf(dword: number, high: number, low = high): number {
  return (dword >>> low) % 2 ** (high - low + 1);
}
