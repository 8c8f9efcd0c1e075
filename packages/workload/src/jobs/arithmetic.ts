const OPERATORS: Readonly<Record<string, { rank: number; apply(a: number, b: number): number }>> = {
  "+": { rank: 1, apply: (a, b) => a + b },
  "-": { rank: 1, apply: (a, b) => a - b },
  "*": { rank: 2, apply: (a, b) => a * b },
  "/": { rank: 2, apply: (a, b) => a / b },
  "%": { rank: 2, apply: (a, b) => a % b },
  "^": { rank: 3, apply: (a, b) => a ** b },
};

const SYMBOL = /([-+*/%^()])/;

/** Bounds the recursion. */
const MAX_TOKENS = 200;

/** Whether `text` is more than one number with a sign. */
export const isArithmetic = (text: string): boolean => SYMBOL.test(text.replace(/^[-+]/, ""));

/** The value of an expression whose operands `operand` reads, or NaN if it is malformed. */
export function evaluate(text: string, operand: (text: string) => number): number {
  const tokens = text
    .split(SYMBOL)
    .map((token) => token.trim())
    .filter((token) => token !== "");
  if (tokens.length > MAX_TOKENS) return NaN;

  function term(): number {
    const token = tokens.shift();
    if (token === undefined) return NaN;
    if (token === "-") return -term();
    if (token === "+") return term();
    if (token !== "(") return operand(token);
    const inner = expression(1);
    return tokens.shift() === ")" ? inner : NaN;
  }

  function expression(lowestRank: number): number {
    let value = term();
    for (;;) {
      const symbol = tokens[0] ?? "";
      const operator = Object.hasOwn(OPERATORS, symbol) ? OPERATORS[symbol] : undefined;
      if (!operator || operator.rank < lowestRank) return value;
      tokens.shift();
      // Powers group from the right, all else from the left.
      const right = expression(symbol === "^" ? operator.rank : operator.rank + 1);
      value = Number.isNaN(value) ? NaN : operator.apply(value, right);
    }
  }

  const value = expression(1);
  return tokens.length === 0 ? value : NaN;
}
