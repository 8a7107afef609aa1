default:
all_set:
  metrics:
    fabric.job.info:
      enabled: true
    fabric.job.nic.info:
      enabled: true
    fabric.job.pod.info:
      enabled: true
    fabric.job.pods:
      enabled: true
    fabric.job.port.info:
      enabled: true
none_set:
  metrics:
    fabric.job.info:
      enabled: false
    fabric.job.nic.info:
      enabled: false
    fabric.job.pod.info:
      enabled: false
    fabric.job.pods:
      enabled: false
    fabric.job.port.info:
      enabled: false
