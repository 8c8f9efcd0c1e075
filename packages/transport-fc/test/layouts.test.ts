// The figures are those of sizeof and offsetof in Linux 6.12's include/linux/nvme-fc.h and
// include/uapi/scsi/fc, as gcc 12 printed them. Each field is [offset, size].
import { describe, expect, it } from "vitest";
import { Frame } from "../../fibre-channel/dist/frame.js";
import * as els from "../../fibre-channel/dist/link-services.js";
import * as names from "../../fibre-channel/dist/name-service.js";
import * as units from "../dist/information-units.js";
import * as ls from "../dist/link-services.js";

/** Each field's place, found by changing one byte at a time and seeing which value follows. */
function measure({ size, decode }) {
  const filled = () => new Uint8Array(size).fill(0x41);
  const before = decode(filled());
  const places = {};
  for (let at = 0; at < size; at++) {
    const bytes = filled();
    bytes[at] = 0x42;
    for (const [name, value] of Object.entries(decode(bytes))) {
      if (String(value) !== String(before[name])) (places[name] ??= [at, 0])[1]++;
    }
  }
  return places;
}

const frameHeader = {
  size: 24,
  decode(bytes) {
    const { rCtl, dId, sId, type, fCtl, seqId, dfCtl, seqCnt, oxId, rxId, parameter } =
      Frame.decode(bytes);
    return { rCtl, dId, sId, type, fCtl, seqId, dfCtl, seqCnt, oxId, rxId, parameter };
  },
};

// prettier-ignore
const STRUCTURES = [
  ["nvme_fc_cmd_iu", units.CommandUnit, 96, {
    formatId: [0, 1], fcId: [1, 1], words: [2, 2], category: [6, 1], flags: [7, 1],
    connectionId: [8, 8], csn: [16, 4], dataLength: [20, 4], sqe: [24, 64] }],
  ["nvme_fc_ersp_iu", units.ExtendedResponse, 32, {
    result: [0, 1], words: [2, 2], rsn: [4, 4], transferred: [8, 4], cqe: [16, 16] }],
  ["the start of fcnvme_ls_rjt", ls.LsHeader, 8, { code: [0, 1], listBytes: [4, 4] }],
  ["the start of fcnvme_lsdesc_rqst", ls.DescriptorHeader, 8, { tag: [0, 4], bodyBytes: [4, 4] }],
  ["fcnvme_lsdesc_rqst", ls.AnsweredRequest.layout, 16, { code: [8, 1] }],
  ["fcnvme_lsdesc_rjt", ls.Rejection.layout, 16, { reason: [9, 1], explanation: [10, 1] }],
  ["fcnvme_lsdesc_cr_assoc_cmd", ls.CreateAssociation.layout, 1016, {
    erspRatio: [8, 2], cntlid: [48, 2], sqsize: [50, 2], hostid: [56, 16], hostnqn: [72, 256],
    subnqn: [328, 256] }],
  ["fcnvme_lsdesc_cr_conn_cmd", ls.CreateConnection.layout, 56, {
    erspRatio: [8, 2], qid: [48, 2], sqsize: [50, 2] }],
  ["fcnvme_lsdesc_disconn_cmd", ls.Disconnect.layout, 24, {}],
  ["fcnvme_lsdesc_conn_id", ls.ConnectionId.layout, 16, { id: [8, 8] }],
  ["fcnvme_lsdesc_assoc_id", ls.AssociationId.layout, 16, { id: [8, 8] }],
  ["fc_frame_header", frameHeader, 24, {
    rCtl: [0, 1], dId: [1, 3], sId: [5, 3], type: [8, 1], fCtl: [9, 3], seqId: [12, 1],
    dfCtl: [13, 1], seqCnt: [14, 2], oxId: [16, 2], rxId: [18, 2], parameter: [20, 4] }],
  ["fc_ba_acc", els.BasicAccept, 12, { oxId: [4, 2], rxId: [6, 2], highSeqCnt: [10, 2] }],
  ["fc_ba_rjt", els.BasicReject, 4, { reason: [1, 1], explanation: [2, 1] }],
  ["fc_els_flogi", els.Login, 116, {
    code: [0, 1], versions: [4, 2], bbCredit: [6, 2], features: [8, 2], bbReceiveBytes: [10, 2],
    limits: [12, 4], eDTov: [16, 4], wwpn: [20, 8], wwnn: [28, 8], class3Options: [68, 2],
    class3ReceiveBytes: [74, 2], class3Sequences: [76, 2], class3OpenSequences: [81, 1] }],
  ["fc_els_ls_rjt", els.Reject, 8, { code: [0, 1], reason: [5, 1], explanation: [6, 1] }],
  ["fc_els_logo", els.Logout, 16, { code: [0, 1], portId: [5, 3], wwpn: [8, 8] }],
  ["fc_els_prli with an fc_els_spp", els.ProcessLogin, 20, {
    code: [0, 1], pageBytes: [1, 1], payloadBytes: [2, 2], type: [4, 1], response: [6, 1],
    parameters: [16, 4] }],
  ["fc_ct_hdr", names.CtHeader, 16, {
    revision: [0, 1], gsType: [4, 1], gsSubtype: [5, 1], code: [8, 2], reason: [13, 1],
    explanation: [14, 1] }],
  ["fc_ns_rft_id", names.RegisterTypes, 36, { portId: [1, 3], types: [4, 32] }],
  ["fc_ns_rff_id", names.RegisterFeatures, 8, { portId: [1, 3], features: [6, 1], type: [7, 1] }],
  ["fc_ns_gid_ft", names.TypeQuery, 4, { type: [3, 1] }],
  ["fc_ns_fid", names.PortEntry, 4, { control: [0, 1], portId: [1, 3] }],
];

describe("Linux's headers", () => {
  it.each(STRUCTURES)("agree on %s", (_, layout, size, fields) => {
    expect([layout.size, measure(layout)]).toEqual([size, fields]);
  });
});
