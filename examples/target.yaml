# yaml-language-server: $schema=../docs/target.schema.json
#
# Start it with:   nvmeof target examples/target.yaml
# Paths are relative to this file. Every key may be left out.
version: 1

# Two paths to the same disks. A name stands for its URL, here and in `nvmeof ctl`.
listen:
  - { name: near, url: "tcp://127.0.0.1:4420" }
  - name: far
    url: tcp://127.0.0.1:4421
    ana: { 1: non-optimized }

subsystems:
  - nqn: nqn.2026-12.com.example:disks
    namespaces:
      # A raw image. It is made on the first start, and keeps its data and identity.
      # `nvmeof run` writes to it only with --allow-writes, or if it says `scratch: true`.
      - { file: disk.img, size: 1g }
      # Memory, of which only what is written costs any.
      - { size: 10g, blockSize: 4096 }

  # One host alone may find and use this, and only through one listener.
  - nqn: nqn.2026-12.com.example:private
    allowedHosts: [nqn.2026-12.com.example:host]
    listeners: [near]
    namespaces:
      - null,size=1t # the text of --namespace works too

# To make that host authenticate, give it a secret from `nvme gen-dhchap-key`. The first subsystem
# then admits only that host too, unless it says `allowedHosts: ["*"]`.
# hosts:
#   - nqn: nqn.2026-12.com.example:host
#     dhchapSecret: file:host.key # or env:HOST_KEY

# The first three reads of these blocks fail.
faults:
  - subsystem: nqn.2026-12.com.example:disks
    nsid: 2
    opcode: read
    lba: 2048-4095
    status: unrecovered-read-error
    count: 3

limits:
  maxIoQueues: 8
  maxQueueSize: 128
  inCapsuleSize: 8k

# nvmeof ctl --control examples/target.sock status
control: target.sock
