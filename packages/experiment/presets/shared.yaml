# A shared Ethernet: storage competes with other traffic on 25G links.
#
# InfiniBand and Fibre Channel have cables of their own, and do not see that traffic.
host:
  count: 4
ssd:
  count: 4
path:
  switches: 2
  metres: 40
ethernet:
  gbps: 25
  backgroundGbps: 15 # on the target's links, each way, in another class
  storageShare: 0.5 # what ETS keeps for storage when both want the link
