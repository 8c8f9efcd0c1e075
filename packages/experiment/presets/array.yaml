# An array serving many hosts: 16 of them share two ports and 24 drives.
#
# The drives can give more than the target can serve, so watch its cores and its ports.
host:
  count: 16
target:
  cores: 32
  ports: 2 # an adapter each
ssd:
  profile: flash
  count: 24 # striped
path:
  switches: 2
  metres: 60
ethernet:
  gbps: 100
