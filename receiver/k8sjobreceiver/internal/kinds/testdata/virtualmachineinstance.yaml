objects:
  - {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, spec: {domain: {devices: {}}}}
helpers:
  - {kubevirt.io: hotplug-disk}
workers:
  - {kubevirt.io: virt-launcher}
histories:
  is paused, and shuts itself down:
    - want: {pods: 1}
    - {status: {phase: Scheduling}, want: {pods: 1}}
    - &running
      status: {phase: Running, phaseTransitionTimestamps: [&ran {phase: Running, phaseTransitionTimestamp: 2026-01-05T10:01:00Z}]}
      want: {pods: 1}
    # A paused guest keeps its pod and its NICs.
    - {status: {phase: Running, conditions: [{type: Paused, status: "True"}]}, want: {pods: 1}}
    - {status: {phase: Unknown}, want: {pods: 1}}
    - status: {phase: Succeeded, phaseTransitionTimestamps: [*ran, {phase: Succeeded, phaseTransitionTimestamp: 2026-01-05T10:09:00Z}]}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
  fails:
    - *running
    - status:
        phase: Failed
        reason: NodeUnresponsive
        phaseTransitionTimestamps: [*ran, {phase: Failed, phaseTransitionTimestamp: 2026-01-05T10:09:00Z}]
      want: {outcome: failed, reason: NodeUnresponsive, end: 2026-01-05T10:09:00Z}
  fails, and gives no time:
    - {status: {phase: Failed}, want: {outcome: failed}}
  is stopped:
    - *running
    - {metadata: {deletionTimestamp: 2026-01-05T10:08:00Z}, want: {pods: 1}}
    - {status: {phase: Succeeded}, want: {pods: 1}}
