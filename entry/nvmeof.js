#!/usr/bin/env node

import { main } from "./cli.cjs";

await main(process.argv.slice(2));
