objects:
  - apiVersion: sparkoperator.k8s.io/v1beta2
    kind: SparkApplication
    spec:
      type: Python
      sparkVersion: 4.0.0
      mainApplicationFile: local:///train.py
      driver: {}
      executor: {instances: 3}
workers:
  - {spark-role: driver}
  - {spark-role: executor}
histories:
  is rerun and completes:
    - want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: SUBMISSION_FAILED}}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: SUBMITTED}}
      want: {pods: 4}
    - &running
      status: {driverInfo: {}, applicationState: {state: RUNNING}, terminationTime: null}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: UNKNOWN}}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: FAILING}, terminationTime: 2026-01-05T10:02:00Z}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: PENDING_RERUN}}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: INVALIDATING}}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: SUCCEEDING}, terminationTime: 2026-01-05T10:09:00Z}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: COMPLETED}, terminationTime: 2026-01-05T10:09:00Z}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
  fails:
    - *running
    - status: {driverInfo: {}, applicationState: {state: FAILING}, terminationTime: 2026-01-05T10:09:00Z}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: FAILED, errorMessage: driver pod not found}, terminationTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, reason: driver pod not found, end: 2026-01-05T10:09:00Z}
  is suspended and resumed:
    - *running
    - {spec: {suspend: true}, want: {suspended: true}}
    - status: {driverInfo: {}, applicationState: {state: SUSPENDING}}
      want: {suspended: true}
    - status: {driverInfo: {}, applicationState: {state: SUSPENDED}}
      want: {suspended: true}
    - {spec: {suspend: false}, want: {suspended: true}}
    - status: {driverInfo: {}, applicationState: {state: RESUMING}}
      want: {pods: 4}
  has its size in other places:
    - {spec: {executor: {}}, want: {pods: 3}}
    - {spec: {sparkConf: {spark.executor.instances: "8"}}, want: {pods: 9}}
    - {spec: {sparkConf: {spark.dynamicAllocation.enabled: "true"}}, want: {}}
    - {spec: {sparkConf: null, dynamicAllocation: {enabled: true}}, want: {}}
  has a queue:
    - {spec: {batchSchedulerOptions: {queue: research}}, want: {pods: 4, queue: research}}
