objects:
  - {apiVersion: ray.io/v1, kind: RayService, spec: {serveConfigV2: "applications: []"}}
histories:
  never ends:
    - want: {}
    - {status: {serviceStatus: Running}, want: {}}
    - {status: {serviceStatus: Restarting}, want: {}}
    - {status: {serviceStatus: FailedToGetOrCreateRayCluster}, want: {}}
