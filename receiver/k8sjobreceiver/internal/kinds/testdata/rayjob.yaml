objects:
  - apiVersion: ray.io/v1
    kind: RayJob
    spec: {entrypoint: python train.py, backoffLimit: 1}
helpers:
  - {batch.kubernetes.io/job-name: train}
  - {job-name: train}
workers:
  - {ray.io/node-type: head}
  - {ray.io/node-type: worker}
histories:
  is retried and completes:
    - want: {}
    - {status: {jobDeploymentStatus: Initializing, startTime: 2026-01-05T10:00:00Z}, want: {}}
    - {status: {jobDeploymentStatus: Waiting}, want: {}}
    - &running {status: {jobDeploymentStatus: Running, jobStatus: RUNNING}, want: {}}
    - {status: {jobDeploymentStatus: Running, jobStatus: FAILED}, want: {early: failed, reason: AppFailed}}
    - {status: {jobDeploymentStatus: Retrying, jobStatus: FAILED, reason: AppFailed, failed: 1}, want: {early: failed, reason: AppFailed}}
    - {status: {jobDeploymentStatus: Initializing, failed: 1}, want: {}}
    - status: {jobDeploymentStatus: Running, jobStatus: SUCCEEDED, failed: 1, rayJobInfo: &info {endTime: 2026-01-05T10:08:00Z}}
      want: {outcome: completed, end: 2026-01-05T10:08:00Z}
    - status: {jobDeploymentStatus: Complete, jobStatus: SUCCEEDED, endTime: 2026-01-05T10:09:00Z, rayJobInfo: *info}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
  waits for its submitter, with a retry left:
    - {status: {jobDeploymentStatus: Running, jobStatus: SUCCEEDED, failed: 0, rayJobInfo: *info}, want: {early: completed}}
    - {status: {jobDeploymentStatus: Running, jobStatus: STOPPED, failed: 0, rayJobInfo: *info}, want: {early: cancelled}}
  waits for its submitter, and allows no retry:
    - {spec: {backoffLimit: null}, status: {jobDeploymentStatus: Running, jobStatus: RUNNING}, want: {}}
    - status: {jobDeploymentStatus: Running, jobStatus: FAILED, rayJobInfo: *info}
      want: {outcome: failed, reason: AppFailed, end: 2026-01-05T10:08:00Z}
    - {status: {jobDeploymentStatus: Running, jobStatus: STOPPED}, want: {outcome: cancelled}}
  fails:
    - *running
    - status: {jobDeploymentStatus: Failed, jobStatus: FAILED, reason: AppFailed, endTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, reason: AppFailed, end: 2026-01-05T10:09:00Z}
  fails, in a release that calls that Complete:
    - *running
    - status: {jobDeploymentStatus: Complete, jobStatus: FAILED, endTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, end: 2026-01-05T10:09:00Z}
  is invalid:
    - status: {jobDeploymentStatus: ValidationFailed, reason: ValidationFailed}
      want: {outcome: failed, reason: ValidationFailed}
  is stopped:
    - *running
    - status: {jobDeploymentStatus: Complete, jobStatus: STOPPED, endTime: 2026-01-05T10:09:00Z}
      want: {outcome: cancelled, end: 2026-01-05T10:09:00Z}
  is suspended and resumed:
    - *running
    - {spec: {suspend: true}, want: {suspended: true}}
    # A suspension that has begun goes through, even if it is taken back.
    - {spec: {suspend: false}, status: {jobDeploymentStatus: Suspending}, want: {suspended: true}}
    - {status: {jobDeploymentStatus: Suspended}, want: {suspended: true}}
    - {status: {jobDeploymentStatus: Initializing}, want: {}}
