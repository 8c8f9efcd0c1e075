export * from "@nvmeof/api";
