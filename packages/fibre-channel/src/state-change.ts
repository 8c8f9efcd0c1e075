/** The extended link services by which a port asks to hear of other ports' changes, and hears. */

import { defineLayout, u16be, u24be, u8 } from "@nvmeof/wire";
import { decodeWhole, ElsCode } from "./link-services.js";

/** State Change Registration (SCR), which a port sends to the Fabric Controller. */
export const Registration = defineLayout(8, { code: u8(0), function: u8(7) });

/** Whose observations a port wants to hear of. `full` is both the fabric's and other ports'. */
export const RegistrationFunction = { fabric: 1, ports: 2, full: 3, clear: 0xff } as const;

/** The start of a Registered State Change Notification (RSCN). Its length includes these bytes. */
const NotificationHeader = defineLayout(4, {
  code: u8(0),
  pageBytes: u8(1),
  payloadBytes: u16be(2),
});

/** Bits 1:0 of `flags` are the address format. The event qualifier above them may be left zero. */
const AffectedPage = defineLayout(4, { flags: u8(0), portId: u24be(1) });

export const ONE_PORT = 0xffffff;
/** By address format, the bits of a page's address that count: a port, area, domain or fabric. */
const ADDRESS_MASKS = [ONE_PORT, 0xffff00, 0xff0000, 0] as const;

/** A page affects each port whose address agrees with `portId` in the bits of `mask`. */
export interface AffectedRange {
  readonly portId: number;
  readonly mask: number;
}

/** As many RSCNs as it takes to name each of the ports, if each RSCN is to fit one frame. */
export function encodeNotifications(portIds: readonly number[], frameBytes: number): Uint8Array[] {
  const pageBytes = AffectedPage.size;
  const mostPages = Math.floor((frameBytes - NotificationHeader.size) / pageBytes);
  const notifications: Uint8Array[] = [];
  for (let at = 0; at < portIds.length; at += mostPages) {
    const pages = portIds
      .slice(at, at + mostPages)
      .map((portId) => AffectedPage.encode({ portId }));
    const payloadBytes = NotificationHeader.size + pages.length * pageBytes;
    const header = NotificationHeader.encode({ code: ElsCode.rscn, pageBytes, payloadBytes });
    notifications.push(Buffer.concat([header, ...pages]));
  }
  return notifications;
}

/** Undefined unless the RSCN has the whole pages that it announces, and at least one. */
export function decodeNotification(bytes: Uint8Array): AffectedRange[] | undefined {
  const header = decodeWhole(NotificationHeader, bytes);
  if (header?.pageBytes !== AffectedPage.size) return undefined;
  const { pageBytes, payloadBytes } = header;
  if (payloadBytes % pageBytes !== 0 || payloadBytes > bytes.length) return undefined;
  const ranges: AffectedRange[] = [];
  for (let at = NotificationHeader.size; at < payloadBytes; at += pageBytes) {
    const { flags, portId } = AffectedPage.decode(bytes, at);
    ranges.push({ portId, mask: ADDRESS_MASKS[flags & 3]! });
  }
  return ranges.length > 0 ? ranges : undefined;
}
