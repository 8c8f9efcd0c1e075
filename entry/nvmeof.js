#!/usr/bin/env node
import { main } from "@nvmeof/cli";

await main(process.argv.slice(2));
