type Listener<Event> = (event: Event) => unknown;

/** Node's `EventEmitter`, spelt out so that the library's types need none of Node's. */
export interface Emitter<Events> {
  on<Name extends keyof Events>(name: Name, listener: Listener<Events[Name]>): this;
  once<Name extends keyof Events>(name: Name, listener: Listener<Events[Name]>): this;
  off<Name extends keyof Events>(name: Name, listener: Listener<Events[Name]>): this;
  addListener<Name extends keyof Events>(name: Name, listener: Listener<Events[Name]>): this;
  removeListener<Name extends keyof Events>(name: Name, listener: Listener<Events[Name]>): this;
  prependListener<Name extends keyof Events>(name: Name, listener: Listener<Events[Name]>): this;
  prependOnceListener<Name extends keyof Events>(
    name: Name,
    listener: Listener<Events[Name]>,
  ): this;
  removeAllListeners(name?: keyof Events): this;
  emit<Name extends keyof Events>(name: Name, event: Events[Name]): boolean;
  eventNames(): (string | symbol)[];
  listenerCount(name: keyof Events): number;
  listeners(name: keyof Events): Listener<unknown>[];
  rawListeners(name: keyof Events): Listener<unknown>[];
  getMaxListeners(): number;
  setMaxListeners(most: number): this;
}
