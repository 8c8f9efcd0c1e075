# A metro link: a second site, over 50 km of dark fibre.
#
# Light needs half a millisecond for the round trip, and a write that is too large for its capsule
# needs two. A fabric with credits moves only what they cover in each trip.
ssd:
  count: 4
path:
  switches: 2
  metres: 50000
ethernet:
  gbps: 100
  bufferMiB: 64 # PFC must hold all that is on the fibre when it pauses a sender
infiniband:
  bufferKiB: 128 # an ordinary port's; range extenders have megabytes
fc:
  credits: 40 # an ordinary port's; compare --details says how many would fill the link
