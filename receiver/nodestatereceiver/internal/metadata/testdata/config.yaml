default:
all_set:
  metrics:
    fabric.node.nic.info:
      enabled: true
none_set:
  metrics:
    fabric.node.nic.info:
      enabled: false
