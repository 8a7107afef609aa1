objects:
  - {apiVersion: ray.io/v1, kind: RayService, spec: {serveConfigV2: "applications: []"}}
histories:
  never ends:
    - want: {}
    - {status: {serviceStatus: Running}, want: {}}
    - {status: {serviceStatus: Restarting}, want: {}}
    - {status: {serviceStatus: FailedToGetOrCreateRayCluster}, want: {}}
  has its cluster suspended and resumed:
    - {spec: {rayClusterConfig: {suspend: true}}, want: {suspended: true}}
    - {spec: {rayClusterConfig: {suspend: false}}, want: {}}
  is suspended and resumed:
    - metadata: {creationTimestamp: 2026-01-05T10:00:00Z}
      want: {start: 2026-01-05T10:00:00Z}
    - {spec: {suspend: true}, want: {suspended: true, start: 2026-01-05T10:00:00Z}}
    # A suspension that has begun goes through, even if it is taken back.
    - spec: {suspend: false}
      status:
        conditions:
          - {type: Suspending, status: "True", reason: SuspendRequested, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {suspended: true, start: 2026-01-05T10:00:00Z}
    - status:
        conditions:
          - {type: Suspended, status: "True", reason: SuspendComplete, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {suspended: true, start: 2026-01-05T10:00:00Z}
    - status:
        conditions:
          - {type: Suspended, status: "False", reason: RayServiceResumed, message: "", lastTransitionTime: 2026-01-05T10:05:00Z}
      want: {start: 2026-01-05T10:05:00Z}
    # Here this only holds new clusters back until they are admitted.
    - {spec: {rayClusterConfig: {suspend: true}}, want: {start: 2026-01-05T10:05:00Z}}
