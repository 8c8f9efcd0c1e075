import { type AioContext, createAioContext } from "./aio-context.js";

/** Enough to keep the thread pool busy. Linux's supply is for the whole machine. */
const MAX_CONTEXTS = 16;

/** The AIO contexts that images share, as Linux takes tens of milliseconds to destroy each. */
export class ContextPool {
  readonly #idle: AioContext[] = [];
  readonly #users = new Set<object>();
  #lent = 0;

  /** Undefined if there is none to be had just now. */
  take(user: object): AioContext | undefined {
    if (this.#lent === MAX_CONTEXTS) return undefined;
    const context = this.#idle.pop() ?? createAioContext();
    if (!context) return undefined;
    this.#lent++;
    this.#users.add(user);
    return context;
  }

  giveBack(context: AioContext): void {
    this.#lent--;
    this.#idle.push(context);
  }

  /** `user` has given back all that it took. The last to leave destroys the contexts. */
  async leave(user: object): Promise<void> {
    this.#users.delete(user);
    if (this.#users.size > 0) return;
    await Promise.all(this.#idle.splice(0).map((context) => context.destroy()));
  }
}
