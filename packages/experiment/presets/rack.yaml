# One rack: a few hosts and a shelf of flash, on one 100G switch.
#
# Nothing here is short or lossy, so what sets transports apart is the work that each leaves to the CPUs.
host:
  count: 4
ssd:
  profile: flash # or optane, on which the fabric's share of the latency is far larger
  count: 4
path:
  switches: 1
  metres: 6 # end to end
ethernet:
  gbps: 100
