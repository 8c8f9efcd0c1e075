import { describe, expect, it } from "vitest";
import { GatedStore, Lab, noise } from "../../../test/support/lab.js";
import { adminQueue, DISCOVERY, ioQueue, read, write } from "../../../test/support/raw-host.js";

const [CC, CSTS, NSSR] = [0x14, 0x1c, 0x20];
const NVME = 0x4e564d65;
const registersOf = (admin) => [CC, CSTS, NSSR].map((offset) => admin.getProperty(offset).dw0);

describe("NVM Subsystem Reset", () => {
  it("resets each controller of that subsystem, and no other", () => {
    const lab = new Lab();
    lab.target.addSubsystem("nqn.other");
    const admins = [{}, { hostid: 2 }, { subnqn: "nqn.other" }].map((each) =>
      adminQueue(lab, each),
    );
    const queue = ioQueue(admins[1], { hostid: 2 });
    expect(admins[0].setProperty(NSSR, NVME).status).toBe(0);
    expect(admins.map(registersOf)).toEqual([
      [0, 0x10, 0],
      [0, 0x10, 0],
      [0x460001, 1, 0],
    ]);
    expect(queue.isClosed).toBe(true);
  });

  it("keeps the data, and keeps its mark in CSTS until the host clears that", () => {
    const admin = adminQueue(new Lab());
    ioQueue(admin).command(write(0, noise(512)));
    admin.setProperty(NSSR, NVME);
    admin.setProperty(CC, 0x460001);
    expect(ioQueue(admin).command(read(0)).data).toEqual(noise(512));
    const statusAfter = (written) => {
      admin.setProperty(CSTS, written);
      return admin.getProperty(CSTS).dw0;
    };
    expect([0x0e, 0x10].map(statusAfter)).toEqual([0x11, 0x01]);
  });

  it("leaves a controller ready for as long as one of its writes is at the store", () => {
    const store = new GatedStore();
    const admin = adminQueue(new Lab({ store }));
    ioQueue(admin).post(write(0, noise(512)));
    admin.setProperty(NSSR, NVME);
    expect(admin.getProperty(CSTS).dw0).toBe(0x11);
    store.open();
    expect(admin.getProperty(CSTS).dw0).toBe(0x10);
  });

  it("is not set off by another value, or by a discovery host", () => {
    const admin = adminQueue(new Lab());
    expect(admin.setProperty(NSSR, NVME + 1).status).toBe(0);
    expect(adminQueue(admin.lab, { subnqn: DISCOVERY }).setProperty(NSSR, NVME).status).toBe(2);
    expect(registersOf(admin)).toEqual([0x460001, 1, 0]);
  });
});
