# Virtualisation: 32 dual-port hosts and a two-controller array, through a fabric's and a controller's failure.
#
# Each host has four paths: through either fabric, to either controller. 32GFC stands against 25G.
host:
  count: 32
  cores: 32
  ports: 2
  iopolicy: round-robin
target:
  controllers: 2
  cores: 64 # half in each controller
  ports: 4 # one for each controller on each fabric
ssd:
  profile: cm6
  count: 24
mirror: # the two controllers' write caches
  metres: 1
  gbps: 200
path:
  fabrics: 2
  switches: 2
  metres: 60
ethernet:
  gbps: 25
infiniband:
  gbps: qdr
fc:
  gfc: 32
events:
  - fail: fabric-b
  - restore: fabric-b
  - fail: controller-b
