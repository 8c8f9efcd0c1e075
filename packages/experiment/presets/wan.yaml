# A WAN: 1,000 km of routed 10G, with no PFC and a little loss.
#
# The round trip is 10 ms, so only deep queues get anywhere. InfiniBand and Fibre Channel are shown
# as they would be on bare fibre; real ones go this far only through gateways.
path:
  switches: 4
  metres: 1000000
  loss: 0.00001
  routed: true
ethernet:
  gbps: 10
  mtu: 1500
  pfc: false
  ecn: false
tcp:
  windowMiB: 32 # more than the 12 MiB that the path holds
