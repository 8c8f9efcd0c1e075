#!/usr/bin/env node

// Node opens at once all the modules that it has found to be needed. Loading the largest packages
// one by one keeps that within a low limit of open files.
await import("@nvmeof/controller");
await import("@nvmeof/workload");
await import("@nvmeof/transport-rdma");
await import("@nvmeof/config");
const { main } = await import("@nvmeof/cli");

await main(process.argv.slice(2));
