import { describe, expect, it } from "vitest";
import { readTargetFile } from "../src/target/read-target-file.js";

const UUID = "11111111-2222-4333-8444-555555555555";
const BOUND = { bindAddresses: true, listensBeyondLoopback: true };
const ALL = { openDevices: true, ...BOUND };
const read = (json, permissions = {}) =>
  readTargetFile("c.json", Buffer.from(JSON.stringify(json, null, 2)), permissions);
const textsOf = (notes) => notes.map(({ text }) => text);
const urlsOf = ({ options }) => options.listen.map(({ url }) => url);

describe("an nvmetcli file", () => {
  const port = (addr, rest) => ({
    portid: 0,
    addr: { trtype: "tcp", adrfam: "ipv4", traddr: "198.51.100.1", trsvcid: "4420", ...addr },
    subsystems: ["disks"],
    ...rest,
  });
  const namespace = (nsid, device, enable = 1) => ({ nsid, enable, device, ana_grpid: nsid - 1 });
  const file = (ports = [port()], subsystem = {}, hosts = []) => ({
    hosts,
    ports,
    subsystems: [
      {
        nqn: "disks",
        attr: { allow_any_host: "0", serial: "77 ", qid_max: "16", cntlid_min: "5" },
        allowed_hosts: ["alpha"],
        namespaces: [
          namespace(1, { path: "/dev/example", uuid: UUID, nguid: UUID.replace(/\d/g, "0") }),
          namespace(2, { path: "/dev/unused" }, "0"),
          namespace(3, { path: "/srv/plain.img", nguid: UUID }),
        ],
        ...subsystem,
      },
    ],
  });

  it("is served from memory on loopback, with notes that say so", () => {
    const ana_groups = [{ grpid: 2, ana: { state: "non-optimized" } }];
    const param = { inline_data_size: "0", max_queue_size: "-1" };
    const { options, notes } = read(file([port({}, { ana_groups, param })]));
    expect(options).toEqual({
      listen: [{ url: "tcp://127.0.0.1:4420", name: "port1", ana: { 2: "non-optimized" } }],
      subsystems: [
        {
          nqn: "disks",
          serial: "77",
          cntlidMin: 5,
          allowedHosts: ["alpha"],
          listeners: ["port1"],
          namespaces: [
            { nsid: 1, uuid: UUID },
            { nsid: 3, nguid: UUID.replaceAll("-", ""), anaGroup: 2 },
          ],
        },
      ],
      hosts: [],
      limits: { maxIoQueues: 16, inCapsuleSize: 0 },
    });
    expect(textsOf(notes)).toEqual([
      expect.stringMatching(/^c.json:\d+: this namespace lacks "enable": 1/),
      "c.json:6: tcp://127.0.0.1:4420 stands in for tcp 198.51.100.1:4420; `bindAddresses` binds it",
      "1 GiB of memory stands in for /dev/example, /srv/plain.img; see `openDevices`",
    ]);
  });

  it("has its devices or its addresses, each when asked", () => {
    const opened = read(file(), { openDevices: true });
    expect(urlsOf(opened)).toEqual(["tcp://127.0.0.1:4420"]);
    expect(opened.options.subsystems[0]).toMatchObject({
      model: "Linux",
      namespaces: [{ file: "/dev/example" }, { file: "/srv/plain.img", blockSize: 4096 }],
    });
    const bound = read(file([port(), port({ traddr: "2001:db8::1" })]), BOUND);
    expect(urlsOf(bound)).toEqual(["tcp://198.51.100.1:4420", "tcp://[2001:db8::1]:4420"]);
    expect(JSON.stringify(bound.options)).not.toMatch(/"file"/);
  });

  it("gives every kind of port a place of its own", () => {
    const ports = [
      { traddr: "0.0.0.0" },
      { traddr: "198.51.100.2" },
      { traddr: "127.0.0.2" },
      { traddr: "127.example.com", trsvcid: 8009 },
      { trtype: "rdma" },
      { trtype: "rdma", trsvcid: "4421" },
      { trtype: "rdma", adrfam: "ib", traddr: "fe80::1", trsvcid: "4422" },
      { trtype: "fc", adrfam: "fc", traddr: "nn-0x1:pn-0x2", trsvcid: "none" },
      { trtype: "loop", adrfam: "", traddr: "", trsvcid: "" },
    ];
    expect(urlsOf(read(file(ports.map((addr) => port(addr)))))).toEqual([
      "tcp://127.0.0.1:4420",
      "tcp://127.0.0.1:0",
      "tcp://127.0.0.2:4420",
      "tcp://127.0.0.1:8009",
      "roce://127.0.0.1:4420",
      "roce://127.0.0.1:0",
      "ib://127.0.0.1:4422",
      "fc://127.0.0.1:0",
      "tcp://127.0.0.1:0",
    ]);
  });

  it("lets in any host, or none, as Linux would", () => {
    const allowed = (subsystem) => read(file([], subsystem)).options.subsystems[0].allowedHosts;
    expect(allowed({ attr: { allow_any_host: 1 } })).toEqual(["*"]);
    expect(allowed({ attr: {}, allowed_hosts: [] })).toEqual([]);
  });

  it("gives each subsystem its own limit of queues, where those differ", () => {
    const json = file();
    json.subsystems.push({ nqn: "few", attr: { qid_max: "2" } });
    const { subsystems, limits } = read(json).options;
    expect([subsystems.map(({ maxIoQueues }) => maxIoQueues), limits]).toEqual([[16, 2], {}]);
  });

  it("keeps a host's secrets", () => {
    const dhchap = { key: "one", ctrl_key: "", hash: "hmac(sha384)", dhgroup: "null" };
    const hosts = [{ nqn: "alpha", dhchap }, { nqn: "beta" }];
    expect(read(file([], {}, hosts)).options.hosts).toEqual([
      { nqn: "alpha", dhchapSecret: "one", dhchapHash: "sha384", dhchapGroup: "null" },
    ]);
  });

  it("keeps its enabled referrals, and those beyond loopback only when asked", () => {
    const referral = (addr, enable = 1) => ({ name: "r", enable, addr: port(addr).addr });
    const referrals = [
      referral({ traddr: "127.0.0.2", tsas: "tls1.3", treq: "not required" }),
      referral({ traddr: "198.51.100.2", treq: "required" }),
      referral({ trtype: "rdma", traddr: "::1", treq: "required" }),
      referral({ traddr: "127.0.0.3" }, 0),
      referral({ trtype: "fc", traddr: "nn-0x1:pn-0x2" }),
    ];
    const json = file([port({}, { referrals }), port({ trsvcid: "4421" }, { referrals })]);
    const near = [{ url: "tcp://127.0.0.2:4420", tls: "optional" }, { url: "roce://[::1]:4420" }];
    expect(read(json).options.referrals).toEqual(near);
    expect(textsOf(read(json).notes).join("\n")).toMatch(
      /198.51.100.2:4420 is left out; `bindAddresses`[^]*lacks "enable"[^]*has no IP address/,
    );
    expect(read(json, BOUND).options.referrals).toEqual(
      near.toSpliced(1, 0, { url: "tcp://198.51.100.2:4420", tls: true }),
    );
  });

  it("does without TLS only on loopback", () => {
    const secure = file([port({ tsas: "tls1.3", treq: "required" })]);
    expect(textsOf(read(secure).notes).join()).toMatch(/this port is plain TCP/);
    expect(() => read(secure, ALL)).toThrow(/only on loopback, without `bindAddresses`/);
  });

  it.each([
    [file([port({}, { subsystems: ["other"] })]), /c.json:13: .*no subsystem other/],
    [file([port({ trtype: "pigeon" })]), /c.json:7: there is no pigeon transport/],
    [file([port({ trsvcid: "70000" })]), /c.json:10: trsvcid must be a port/],
    [file([port({ traddr: "MY_ADDRESS" })]), /c.json:9: .*fill in this template/],
    [file([], { namespaces: [namespace(1, { path: "a", uuid: "${ID}" })] }), /fill in this/],
    [file([], { namespaces: [namespace(1, {})] }), /path is missing/],
    [file([], { namespaces: {} }), /namespaces must be a list/],
    [file([], { passthru: [{ enable: 1, device: { path: "a" } }] }), /a cannot be opened/],
    [{ hosts: [], ports: [], subsystems: [] }, /defines no NVMe over Fabrics subsystem/],
  ])("is refused with the reason: %#", (json, reason) => {
    expect(() => read(json, ALL)).toThrow(reason);
  });
});

describe("an SPDK file", () => {
  const nqn = "nqn.2026-12.com.example:spdk";
  const listen_address = { trtype: "TCP", adrfam: "IPv4", traddr: "198.51.100.1", trsvcid: "4430" };
  const calls = (list) => list.map(([method, params]) => ({ method, params }));
  const file = (bdevs, ...nvmf) => ({
    subsystems: [
      {
        subsystem: "nvmf",
        config: calls([
          ["nvmf_create_subsystem", { nqn, ana_reporting: true }],
          ["nvmf_subsystem_add_listener", { nqn, listen_address }],
          ...nvmf,
        ]),
      },
      { subsystem: "bdev", config: calls(bdevs) },
      { subsystem: "scsi", config: null },
    ],
  });
  const addNs = (bdev_name, rest) => [
    "nvmf_subsystem_add_ns",
    { nqn, namespace: { bdev_name, ...rest } },
  ];
  const namespacesOf = (...args) => read(...args).options.subsystems[0].namespaces;

  it("gives each kind of bdev its size, blocks and identity", () => {
    const bdevs = [
      ["bdev_delay_create", { name: "Slow", base_bdev_name: "N" }],
      ["bdev_split_create", { base_bdev: "Whole", split_count: 2 }],
      ["bdev_malloc_create", { num_blocks: 100, block_size: 4096, uuid: UUID }],
      ["construct_null_bdev", { name: "N", num_blocks: 8, block_size: 520 }],
      ["bdev_malloc_create", { name: "Whole", num_blocks: 9, block_size: 512 }],
      ["bdev_raid_create", { name: "Raid" }],
    ];
    const added = [addNs("Malloc0", { nsid: 2 }), addNs("Slow"), addNs("Wholep1"), addNs("Raid")];
    expect(namespacesOf(file(bdevs, ...added))).toEqual([
      { nsid: 2, anaGroup: 2, size: 409_600, blockSize: 4096, uuid: UUID },
      { nsid: 1, anaGroup: 1, size: 4096, blockSize: 512, null: true },
      { nsid: 3, anaGroup: 3, size: 2048, blockSize: 512 },
      { nsid: 4, anaGroup: 4 },
    ]);
    const notes = textsOf(read(file(bdevs, ...added)).notes).join("\n");
    expect(notes).toMatch(/512 bytes stand in for blocks of 520[^]*stands in for the bdev Raid/);
    expect(() => read(file(bdevs, ...added), ALL)).toThrow(/the bdev Raid cannot be opened/);
  });

  describe("with metadata", () => {
    const malloc = (rest) => ["bdev_malloc_create", { name: "M", num_blocks: 8, ...rest }];
    const formatsOf = (...args) =>
      namespacesOf(file(...args)).map(({ blockSize, metadata, protection, protectionFirst }) => [
        blockSize,
        metadata,
        protection,
        protectionFirst,
      ]);
    const PROTECTED = malloc({ block_size: 520, md_size: 8, dif_type: 1, dif_is_head_of_md: true });

    it.each([
      ["as it is saved", PROTECTED, [512, 8, 1, true]],
      [
        "as it is called for",
        malloc({ block_size: 4096, md_size: 64, md_interleave: true, dif_type: 3 }),
        [4096, 64, 3, undefined],
      ],
      [
        "that has no protection",
        malloc({ block_size: 4112, md_size: 16, dif_type: 0, dif_is_head_of_md: true }),
        [4096, 16, undefined, undefined],
      ],
    ])("serves a bdev %s, and has nothing to note", (_, bdev, format) => {
      expect(formatsOf([bdev], addNs("M"))).toEqual([format]);
      expect(textsOf(read(file([bdev], addNs("M"))).notes).join()).not.toMatch(/stand in|ignored/);
    });

    it("keeps it in a part of a split, unless SPDK would hide it from hosts", () => {
      const bdevs = [PROTECTED, ["bdev_split_create", { base_bdev: "M", split_count: 2 }]];
      const plain = [512, undefined, undefined, undefined];
      expect(formatsOf(bdevs, addNs("Mp0"), addNs("Mp1", { hide_metadata: true }))).toEqual([
        [512, 8, 1, true],
        plain,
      ]);
      const stripping = ["nvmf_create_transport", { trtype: "TCP", dif_insert_or_strip: true }];
      expect(formatsOf(bdevs, addNs("M"), stripping)).toEqual([plain]);
    });

    it("says what stands in for a format that it lacks", () => {
      const bdevs = [
        malloc({ block_size: 4224, md_size: 128, dif_type: 1, dif_pi_format: 2 }),
        ["bdev_null_create", { name: "N", num_blocks: 8, block_size: 520, md_size: 8 }],
      ];
      expect(textsOf(read(file(bdevs, addNs("M"), addNs("N"))).notes).join()).toMatch(
        /64 bytes of metadata stand in for 128.*guard of 16 bits.*null namespace has no metadata/,
      );
    });
  });

  it("gives a namespace with no_auto_visible only to the hosts that are added to it", () => {
    const call = (verb, host) => [`nvmf_ns_${verb}_host`, { nqn, nsid: 1, host }];
    const calls = [call("add", "alpha"), call("add", "beta"), call("remove", "alpha")];
    const hidden = addNs("Raid", { no_auto_visible: true });
    expect(namespacesOf(file([], hidden, hidden, ...calls))).toMatchObject([
      { allowedHosts: ["beta"] },
      { allowedHosts: [] },
    ]);
    expect(() => read(file([], addNs("Raid"), ...calls))).toThrow(/every host sees this namespace/);
  });

  it("is not caught by a bdev that stands on itself", () => {
    const ring = ["bdev_passthru_create", { name: "P", base_bdev_name: "P" }];
    expect(() => read(file([ring], addNs("P")), ALL)).toThrow(/the bdev P cannot be opened/);
  });

  it("opens a bdev's file only when asked", () => {
    const aio = ["bdev_aio_create", { name: "A", filename: "/srv/a.img", readonly: true }];
    const namespace = { nsid: 1, anaGroup: 1, readOnly: true };
    expect(namespacesOf(file([aio], addNs("A")))).toEqual([namespace]);
    expect(namespacesOf(file([aio], addNs("A")), ALL)).toEqual([
      { ...namespace, file: "/srv/a.img" },
    ]);
  });

  it("takes limits, hosts and ANA states, and shares a listener", () => {
    const discovery = "nqn.2014-08.org.nvmexpress.discovery";
    const ana = { nqn, listen_address, ana_state: "non_optimized", anagrpid: 3 };
    const { options, originOf } = read(
      file(
        [],
        ["nvmf_create_transport", { trtype: "TCP", max_queue_depth: 64, max_io_size: 65_536 }],
        ["nvmf_create_transport", { max_queue_depth: 256, max_qpairs_per_ctrlr: 4 }],
        ["nvmf_subsystem_add_host", { nqn, host: "alpha" }],
        ["nvmf_subsystem_add_listener", { nqn: discovery, listen_address }],
        ["nvmf_subsystem_listener_set_ana_state", ana],
        ["nvmf_create_subsystem", { nqn: "open", allow_any_host: true }],
      ),
    );
    expect(options).toEqual({
      listen: [{ url: "tcp://127.0.0.1:4430", name: "port1", ana: { 3: "non-optimized" } }],
      subsystems: [
        { nqn, allowedHosts: ["alpha"], listeners: ["port1"], namespaces: [] },
        { nqn: "open", allowedHosts: ["*"], listeners: [], namespaces: [] },
      ],
      hosts: [],
      limits: { maxQueueSize: 64, maxTransferSize: 65_536, maxIoQueues: 3 },
    });
    expect(originOf(["subsystems", 0, "serial"])).toBe("c.json:9");
    expect(originOf(["limits", "maxTransferSize"])).toBe("c.json:30");
  });

  it("keeps the ANA states of subsystems apart where they share a listener", () => {
    const { options } = read(
      file(
        [],
        ["nvmf_create_subsystem", { nqn: "b" }],
        ["nvmf_subsystem_add_listener", { nqn: "b", listen_address }],
        [
          "nvmf_subsystem_listener_set_ana_state",
          { nqn, listen_address, ana_state: "inaccessible", anagrpid: 1 },
        ],
      ),
    );
    expect(options.listen[0]).not.toHaveProperty("ana");
    expect(options.listen[0].subsystemAna).toEqual({ [nqn]: { 1: "inaccessible" } });
  });

  it("keeps the referrals to discovery that its calls leave", () => {
    const call = (verb, trsvcid, rest) => [
      `nvmf_discovery_${verb}_referral`,
      { address: { ...listen_address, trsvcid }, ...rest },
    ];
    const subnqn = "nqn.2014-08.org.nvmexpress.discovery";
    const json = file(
      [],
      call("add", "1", { secure_channel: true, subnqn }),
      call("add", "2"),
      call("add", "3", { subnqn: nqn }),
      call("remove", "2"),
    );
    const { options, notes } = read(json, BOUND);
    expect(options.referrals).toEqual([{ url: "tcp://198.51.100.1:1", tls: true }]);
    expect(textsOf(notes).join()).toMatch(/leads to a subsystem, and is left out/);
  });

  it("reads key files only when asked, and does without them only on loopback", () => {
    const keyed = file(
      [["keyring_file_add_key", { name: "k", path: "/srv/k" }]],
      ["nvmf_subsystem_add_listener", { nqn, listen_address, secure_channel: true }],
      ["nvmf_subsystem_add_host", { nqn, host: "alpha", dhchap_key: "k", psk: "/srv/psk" }],
    );
    expect(read(keyed, ALL).options).toMatchObject({
      listen: [{ tls: true }],
      hosts: [{ nqn: "alpha", dhchapSecret: "file:/srv/k", tlsKey: "file:/srv/psk" }],
    });
    expect(JSON.stringify(read(keyed).options)).not.toMatch(/srv|tls/);
    expect(() => read(keyed, BOUND)).toThrow(/only with `openDevices`/);
  });
});
