type: fabric_api
display_name: Fabric API Extension
description: Serves the answers of the other components, as a JSON API for fabricctl and as a web page.

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

tests:
  config:
    endpoint: 127.0.0.1:0
