import { formatSize } from "@nvmeof/wire";

interface Formatted {
  readonly blockSize: number;
  readonly metadata?: number;
  readonly protection?: number;
  readonly protectionFirst?: boolean;
}

/** Such as `1 GiB in 512-byte blocks, 8 bytes of metadata, protection type 1`. */
export function blockFormatText(sizeBytes: number, format: Formatted): string {
  const { blockSize, metadata, protection, protectionFirst } = format;
  const parts = [`${formatSize(sizeBytes)} in ${blockSize}-byte blocks`];
  if (metadata) parts.push(`${metadata} bytes of metadata`);
  if (protection) parts.push(`protection type ${protection}${protectionFirst ? " (first)" : ""}`);
  return parts.join(", ");
}
