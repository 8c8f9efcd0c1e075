type LogMethod = (fields: object, message: string) => void;

/** The part of a pino logger that is used, so that one can be passed as it is. */
export interface Log {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
}

const ignore = (): void => undefined;

export const silentLog: Log = { debug: ignore, info: ignore, warn: ignore };
