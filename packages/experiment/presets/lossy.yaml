# Lossy Ethernet: no PFC, and one frame in a thousand is lost.
#
# What counts is how a transport recovers. path.loss strikes every fabric alike, though a real
# InfiniBand or Fibre Channel link this bad would be taken out of service.
ssd:
  count: 2
path:
  switches: 2
  metres: 40
  loss: 0.001 # the chance for each frame, end to end
ethernet:
  gbps: 100
  pfc: false # a full buffer drops frames; FCoE cannot run so
  ecn: true
