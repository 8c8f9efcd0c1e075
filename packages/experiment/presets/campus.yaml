# A campus: the array is in another building, 2 km away through routers.
#
# Light needs 20 us for the round trip. RoCEv1 and FCoE cannot cross a router.
host:
  count: 4
ssd:
  count: 4
path:
  switches: 3
  metres: 2000
  routed: true
ethernet:
  gbps: 100
