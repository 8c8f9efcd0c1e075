import * as library from "nvmeof";
import { onTestFinished } from "vitest";

const closing =
  (open) =>
  async (...args) => {
    const opened = await open(...args);
    onTestFinished(() => opened.close());
    return opened;
  };

// The library's own, but closed when the test ends.
export const startTarget = closing((options) =>
  library.startTarget({ listen: ["tcp://127.0.0.1:0"], ...options }),
);
export const connect = closing(library.connect);
