default:
all_set:
  metrics:
    fabric.node.nic.info:
      enabled: true
    fabric.node.port.fault:
      enabled: true
    fabric.node.port.info:
      enabled: true
none_set:
  metrics:
    fabric.node.nic.info:
      enabled: false
    fabric.node.port.fault:
      enabled: false
    fabric.node.port.info:
      enabled: false
