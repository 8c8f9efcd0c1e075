# Checkpoints: 64 servers write to 8 targets through a 2:1 leaf-spine at 200G, while 16 others read.
#
# Every file is striped over all the targets, so the readers meet the writers at each target's leaf.
host:
  cores: 32
  pcieGen: 5
  targets: all
groups:
  writers:
    count: 64
    jobs: [checkpoint]
  readers:
    count: 16
    jobs: [dataset]
target:
  count: 8
  cores: 64
  pcieGen: 5
ssd:
  profile: cm7
  count: 12 # in each target
path:
  spines: 4
  hostsPerLeaf: 16
  oversubscription: 2
  metres: 100
ethernet:
  gbps: 200
  bufferMiB: 64
infiniband:
  gbps: hdr
