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
    - spec: {restartPolicy: {type: OnFailure, onFailureRetries: 1, onSubmissionFailureRetries: 1}}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: SUBMISSION_FAILED}, submissionAttempts: 1}
      want: {early: failed, pods: 4}
    - status: {driverInfo: {}, applicationState: {state: SUBMITTED}}
      want: {pods: 4}
    - &running
      status: {driverInfo: {}, applicationState: {state: RUNNING}, terminationTime: null}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: UNKNOWN}}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: FAILING}, executionAttempts: 1, terminationTime: 2026-01-05T10:02:00Z}
      want: {early: failed, pods: 4}
    - status: {driverInfo: {}, applicationState: {state: PENDING_RERUN}}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: INVALIDATING}}
      want: {pods: 4}
    - status: {driverInfo: {}, applicationState: {state: SUCCEEDING}, terminationTime: 2026-01-05T10:09:00Z}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
    - status: {driverInfo: {}, applicationState: {state: COMPLETED}, terminationTime: 2026-01-05T10:09:00Z}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
  fails:
    - *running
    - status: {driverInfo: {}, applicationState: {state: FAILING}, terminationTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, end: 2026-01-05T10:09:00Z}
    - status: {driverInfo: {}, applicationState: {state: FAILED, errorMessage: driver pod not found}, terminationTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, reason: driver pod not found, end: 2026-01-05T10:09:00Z}
  cannot be submitted:
    - status: {driverInfo: {}, applicationState: {state: SUBMISSION_FAILED, errorMessage: no such file}, submissionAttempts: 1}
      want: {outcome: failed, reason: no such file}
  runs out of retries:
    - spec: {restartPolicy: {type: OnFailure, onFailureRetries: 1, onSubmissionFailureRetries: 2}}
      status: {driverInfo: {}, applicationState: {state: SUBMISSION_FAILED}, submissionAttempts: 2, executionAttempts: 2}
      want: {early: failed, pods: 4}
    - status: {driverInfo: {}, applicationState: {state: FAILING}, submissionAttempts: 2, executionAttempts: 2}
      want: {outcome: failed}
    - status: {driverInfo: {}, applicationState: {state: SUBMISSION_FAILED}, submissionAttempts: 3}
      want: {outcome: failed}
  gives no number of retries:
    - spec: {restartPolicy: {type: OnFailure}}
      status: {driverInfo: {}, applicationState: {state: FAILING}, executionAttempts: 1}
      want: {outcome: failed}
  is always rerun:
    - spec: {restartPolicy: {type: Always}}
      status: {driverInfo: {}, applicationState: {state: SUCCEEDING}, executionAttempts: 7}
      want: {early: completed, pods: 4}
    - status: {driverInfo: {}, applicationState: {state: FAILING, errorMessage: driver failed}, executionAttempts: 8}
      want: {early: failed, reason: driver failed, pods: 4}
    - status: {driverInfo: {}, applicationState: {state: SUBMISSION_FAILED}, submissionAttempts: 9}
      want: {early: failed, pods: 4}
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
