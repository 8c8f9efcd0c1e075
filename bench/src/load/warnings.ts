/** A log that keeps what is warned of. */
export class Warnings {
  readonly #messages: string[] = [];
  readonly debug = (): void => undefined;
  readonly info = (): void => undefined;
  readonly warn = (_: object, message: string): void => void this.#messages.push(message);

  takeAll(): string[] {
    return this.#messages.splice(0);
  }
}
