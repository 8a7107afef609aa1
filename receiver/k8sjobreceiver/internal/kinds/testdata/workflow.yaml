objects:
  - {apiVersion: argoproj.io/v1alpha1, kind: Workflow, spec: {entrypoint: main}}
helpers:
  - {workflows.argoproj.io/component: agent}
  - {workflows.argoproj.io/component: artifact-gc}
  - {workflows.argoproj.io/on-exit: "true"}
workers:
  - {workflows.argoproj.io/workflow: train, workflows.argoproj.io/completed: "false"}
histories:
  pauses and completes:
    - want: {}
    - {status: {phase: Pending}, want: {}}
    - &running {status: {phase: Running, startedAt: 2026-01-05T10:00:00Z, finishedAt: null}, want: {}}
    # This only holds the next step back. The pods that run go on.
    - {spec: {suspend: true}, want: {}}
    - spec: {suspend: null}
      status: {phase: Succeeded, finishedAt: 2026-01-05T10:09:00Z, conditions: &over [{type: Completed, status: "True"}]}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
  fails and is retried:
    - *running
    - status: {phase: Failed, message: child failed, finishedAt: 2026-01-05T10:09:00Z, conditions: *over}
      want: {outcome: failed, reason: child failed, end: 2026-01-05T10:09:00Z}
    - status: {phase: Running, finishedAt: null, conditions: [{type: Completed, status: "False"}]}
      want: {}
  has an error:
    - *running
    - status: {phase: Error, message: pod deleted, finishedAt: 2026-01-05T10:09:00Z, conditions: *over}
      want: {outcome: failed, reason: pod deleted, end: 2026-01-05T10:09:00Z}
  is stopped:
    - *running
    - {spec: {shutdown: Stop}, want: {}}
    - status: {phase: Failed, message: Stopped with strategy 'Stop', finishedAt: 2026-01-05T10:09:00Z, conditions: *over}
      want: {outcome: cancelled, reason: Stopped with strategy 'Stop', end: 2026-01-05T10:09:00Z}
  is terminated:
    - *running
    - spec: {shutdown: Terminate}
      status: {phase: Error, finishedAt: 2026-01-05T10:09:00Z, conditions: *over}
      want: {outcome: cancelled, end: 2026-01-05T10:09:00Z}
  completes although it was told to stop:
    - *running
    - spec: {shutdown: Stop}
      status: {phase: Succeeded, finishedAt: 2026-01-05T10:09:00Z, conditions: *over}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
  runs its exit handler:
    - metadata: {name: train}
      status: {phase: Running, nodes: {train: {phase: Running}, train-1: {phase: Failed}}}
      want: {}
    - {status: {phase: Running, nodes: {train: {phase: Succeeded}, train-2: {phase: Running}}}, want: {early: completed}}
    - {status: {phase: Running, nodes: {train: {phase: Error}, train-2: {phase: Running}}}, want: {early: failed}}
    - {status: {phase: Running, nodes: {train: {phase: Failed}, train-2: {phase: Running}}}, want: {early: failed}}
    - {spec: {shutdown: Stop}, want: {early: cancelled}}
