# A database: a flushed log, mirrored to a second site, beside a backup from another host.
#
# Try --sweep mirror.metres=0,10000,80000. Each write waits for the mirror's round trip.
groups:
  db:
    jobs: [log]
  backup:
    jobs: [backup]
    cores: 16
target:
  cores: 16
ssd:
  profile: cm6
  count: 8
mirror:
  metres: 10000
  gbps: 25
path:
  switches: 1
ethernet:
  gbps: 25
infiniband:
  gbps: qdr
fc:
  gfc: 32
