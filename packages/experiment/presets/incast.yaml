# Incast: 32 hosts send at once to one port, through a switch with little buffer.
#
# Use a job that writes, such as --rw=write --bs=128k --iodepth=4: reads flow the other way.
host:
  count: 32
target:
  cores: 32
  ports: 1
ssd:
  count: 16 # enough that the port, and not the drives, is the limit
path:
  switches: 1
ethernet:
  gbps: 100
  bufferMiB: 2
  pfc: true # set false to see RoCE overrun the buffer
  ecn: true
