# The built-in kinds. The receiver's `kinds` setting has the same schema; docs/kinds.md explains it.
kinds:
  - group: batch
    kind: Job
    # Not CronJob or Workflow: each Job that they make is a run of its own.
    part_of:
      - JobSet.jobset.x-k8s.io
      - MPIJob.kubeflow.org
      - RayJob.ray.io
      - RayCluster.ray.io
      - &appwrapper AppWrapper.workload.codeflare.dev
      - &runner WorkloadRunner.run.ai
    # The final condition waits for every pod to stop, which may never be confirmed. The interim one cannot be taken back.
    outcome: >-
      'Complete' in conditions ? 'completed'
      : 'Failed' in conditions || 'FailureTarget' in conditions ? 'failed'
      : 'SuccessCriteriaMet' in conditions ? 'completed' : ''
    reason: conditions.?Failed.or(conditions.?FailureTarget).?reason.orValue('')
    # On a resume the condition goes in the same write that brings the new start time.
    suspended: spec.?suspend.orValue(false) || 'Suspended' in conditions
    start_time: &start_time status.?startTime.orValue('')
    # completionTime is set only on success.
    end_time: &completion_time >-
      status.?completionTime
      .or(conditions.?Complete.?lastTransitionTime)
      .or(conditions.?Succeeded.?lastTransitionTime)
      .or(conditions.?Failed.?lastTransitionTime)
      .or(conditions.?FailureTarget.?lastTransitionTime)
      .or(conditions.?SuccessCriteriaMet.?lastTransitionTime)
      .or(conditions.?Suspended.?lastTransitionTime).orValue('')
    expected_pods: &job_size >-
      has(spec.completions)
      ? math.least(spec.?parallelism.orValue(1), spec.completions - status.?succeeded.orValue(0))
      : spec.?parallelism.orValue(1)

  - group: jobset.x-k8s.io
    kind: JobSet
    part_of: [TrainJob.trainer.kubeflow.org, *appwrapper, *runner]
    outcome: >-
      'Completed' in conditions || status.?terminalState.orValue('') == 'Completed' ? 'completed'
      : 'Failed' in conditions || status.?terminalState.orValue('') == 'Failed' ? 'failed' : ''
    reason: &failed_reason conditions.?Failed.?reason.orValue('')
    suspended: &spec_suspend spec.?suspend.orValue(false)
    # Only a resume makes the condition false; until the first suspension there is none.
    start_time: &resume_time >-
      false_conditions.?Suspended.?lastTransitionTime.or(metadata.?creationTimestamp).orValue('')
    end_time: >-
      conditions.?Completed.or(conditions.?Failed).or(conditions.?Suspended).?lastTransitionTime.orValue('')
    expected_pods: >-
      spec.?replicatedJobs.orValue([]).map(r, r.?replicas.orValue(1) * math.least(
        r.template.?spec.?parallelism.orValue(1),
        r.template.?spec.?completions.or(r.template.?spec.?parallelism).orValue(1))).sum()

  # Its size is that of its JobSet.
  - group: trainer.kubeflow.org
    kind: TrainJob
    part_of: [*appwrapper, *runner]
    outcome: &complete_or_failed >-
      'Complete' in conditions ? 'completed' : 'Failed' in conditions ? 'failed' : ''
    reason: *failed_reason
    suspended: *spec_suspend
    start_time: *resume_time
    end_time: *completion_time
    helper_pods:
      - jobset.sigs.k8s.io/replicatedjob-name in (launcher, dataset-initializer, model-initializer)

  - &kubeflow
    group: kubeflow.org
    kind: PyTorchJob
    part_of: [DistributedWorkload.run.ai, *appwrapper, *runner]
    outcome: >-
      'Succeeded' in conditions ? 'completed' : 'Failed' in conditions ? 'failed' : ''
    reason: *failed_reason
    suspended: spec.?runPolicy.?suspend.orValue(false) || 'Suspended' in conditions
    start_time: *start_time
    end_time: *completion_time
    queue: spec.?runPolicy.?schedulingPolicy.?queue.orValue('')
    # Each of these kinds has one such field: pytorchReplicaSpecs, tfReplicaSpecs and so on.
    expected_pods: >-
      spec.filter(field, field.endsWith('ReplicaSpecs'))
      .map(field, spec[field].map(role, spec[field][role].?replicas.orValue(1)).sum()).sum()
  - {<<: *kubeflow, kind: TFJob}
  - {<<: *kubeflow, kind: XGBoostJob}
  - {<<: *kubeflow, kind: PaddleJob}
  - {<<: *kubeflow, kind: JAXJob}

  - <<: *kubeflow
    kind: MPIJob
    # An evicted worker sets Failed, but the job goes on until it has a completionTime.
    outcome: >-
      'Succeeded' in conditions ? 'completed'
      : 'Failed' in conditions && (has(status.completionTime) || conditions.Failed.?reason.orValue('') != 'MPIJobEvicted')
      ? 'failed' : ''
    # Failed stays true even after the job has recovered.
    early_outcome: >-
      'Failed' in conditions && !('Running' in conditions) ? 'failed' : ''
    end_time: >-
      status.?completionTime.or(conditions.?Succeeded.or(conditions.?Suspended).or(conditions.?Failed).?lastTransitionTime).orValue('')
    expected_pods: 1 + spec.?mpiReplicaSpecs.?Worker.?replicas.orValue(0)
    # The first is v2beta1's. In v1 the launcher's job-role is master.
    helper_pods:
      - training.kubeflow.org/job-role=launcher
      - training.kubeflow.org/replica-type=launcher

  - group: batch.volcano.sh
    kind: Job
    part_of: [*appwrapper, *runner]
    # Completing and Terminating only wait for the pods to stop. Restarting with no retry left leads to Failed.
    outcome: >-
      status.?state.?phase.orValue('') == 'Restarting' && status.?retryCount.orValue(0) >= spec.?maxRetry.orValue(3) ? 'failed'
      : {'Completing': 'completed', 'Completed': 'completed', 'Failed': 'failed', 'Terminating': 'cancelled', 'Terminated': 'cancelled'}
      [?status.?state.?phase.orValue('')].orValue('')
    reason: status.?state.?reason.orValue('')
    suspended: status.?state.?phase.orValue('') in ['Aborting', 'Aborted']
    end_time: status.?state.?lastTransitionTime.orValue('')
    expected_pods: spec.?tasks.orValue([]).map(task, task.?replicas.orValue(0)).sum()
    queue: spec.?queue.orValue('')

  # Its size is that of its cluster and its submitter.
  - group: ray.io
    kind: RayJob
    part_of: [*appwrapper, *runner]
    # While a retry is left, no jobStatus is final: a submitter that fails brings one even after a success.
    outcome: >-
      cel.bind(deployment, status.?jobDeploymentStatus.orValue(''),
      cel.bind(job, {'SUCCEEDED': 'completed', 'FAILED': 'failed', 'STOPPED': 'cancelled'}[?status.?jobStatus.orValue('')],
        deployment in ['Failed', 'ValidationFailed'] ? 'failed'
        : deployment == 'Complete' ? job.orValue('completed')
        : deployment == 'Running' && status.?failed.orValue(0) >= spec.?backoffLimit.orValue(0) ? job.orValue('') : ''))
    early_outcome: >-
      {'SUCCEEDED': 'completed', 'FAILED': 'failed', 'STOPPED': 'cancelled'}[?status.?jobStatus.orValue('')].orValue('')
    # AppFailed is what the controller will write once the submitter has ended.
    reason: >-
      status.?reason.orValue(
        status.?jobDeploymentStatus.orValue('') == 'Running' && status.?jobStatus.orValue('') == 'FAILED' ? 'AppFailed' : '')
    suspended: >-
      spec.?suspend.orValue(false) || status.?jobDeploymentStatus.orValue('') in ['Suspending', 'Suspended']
    end_time: status.?endTime.or(status.?rayJobInfo.?endTime).orValue('')
    # The submitter is the pod of a Job.
    helper_pods: [batch.kubernetes.io/job-name, job-name]

  - group: ray.io
    kind: RayCluster
    part_of: [RayJob.ray.io, RayService.ray.io, *appwrapper, *runner]
    suspended: >-
      spec.?suspend.orValue(false) || 'RayClusterSuspending' in conditions || 'RayClusterSuspended' in conditions
    # The condition is false from the first status on.
    start_time: false_conditions.?RayClusterSuspended.?lastTransitionTime.orValue('')
    expected_pods: >-
      1 + spec.?workerGroupSpecs.orValue([]).filter(g, !g.?suspend.orValue(false))
      .map(g, g.?numOfHosts.orValue(1) * math.least(
        math.greatest(g.?replicas.orValue(0), g.?minReplicas.orValue(0)), g.?maxReplicas.orValue(2147483647))).sum()
    helper_pods: [ray.io/node-type=redis-cleanup]

  - group: ray.io
    kind: RayService
    part_of: [*runner]
    # A release that has resumed it by spec.suspend applies the cluster's field to new clusters only, so that may stay true.
    suspended: >-
      spec.?suspend.orValue(false) || 'Suspending' in conditions || 'Suspended' in conditions
      || spec.?rayClusterConfig.?suspend.orValue(false) && !('Suspended' in false_conditions)
    start_time: *resume_time

  # Its Completed condition is true of every outcome, so only the phase will do.
  - group: argoproj.io
    kind: Workflow
    part_of: [*runner]
    outcome: >-
      status.?phase.orValue('') == 'Succeeded' ? 'completed'
      : !(status.?phase.orValue('') in ['Failed', 'Error']) ? ''
      : spec.?shutdown.orValue('') in ['Stop', 'Terminate'] ? 'cancelled' : 'failed'
    # The root node has the Workflow's name. It ends before the exit handler, which may run for long and fail.
    early_outcome: >-
      cel.bind(root, status.?nodes[?metadata.?name.orValue('')].?phase.orValue(''),
        root == 'Succeeded' ? 'completed'
        : !(root in ['Failed', 'Error']) ? ''
        : spec.?shutdown.orValue('') in ['Stop', 'Terminate'] ? 'cancelled' : 'failed')
    reason: status.?message.orValue('')
    end_time: status.?finishedAt.orValue('')
    # The pod of a resource step has no label that tells it from any other step's.
    helper_pods: [workflows.argoproj.io/component, workflows.argoproj.io/on-exit=true]

  - group: sparkoperator.k8s.io
    kind: SparkApplication
    part_of: [*appwrapper, *runner]
    # The end of an attempt is final if the restart policy allows no other. OnFailure without a number allows none.
    outcome: >-
      cel.bind(state, status.?applicationState.?state.orValue(''),
      cel.bind(policy, spec.?restartPolicy.?type.orValue('Never'),
        state == 'COMPLETED' || state == 'SUCCEEDING' && policy != 'Always' ? 'completed'
        : state == 'FAILED' ? 'failed'
        : policy == 'Always' ? ''
        : state == 'FAILING' && (policy != 'OnFailure'
          || status.?executionAttempts.orValue(0) > spec.restartPolicy.?onFailureRetries.orValue(-1)) ? 'failed'
        : state == 'SUBMISSION_FAILED' && (policy != 'OnFailure'
          || status.?submissionAttempts.orValue(0) > spec.restartPolicy.?onSubmissionFailureRetries.orValue(-1)) ? 'failed' : ''))
    early_outcome: >-
      {'SUCCEEDING': 'completed', 'FAILING': 'failed', 'SUBMISSION_FAILED': 'failed'}[?status.?applicationState.?state.orValue('')].orValue('')
    reason: status.?applicationState.?errorMessage.orValue('')
    suspended: >-
      spec.?suspend.orValue(false) || status.?applicationState.?state.orValue('') in ['SUSPENDING', 'SUSPENDED']
    end_time: status.?terminationTime.orValue('')
    expected_pods: >-
      spec.?dynamicAllocation.?enabled.orValue(false)
      || spec.?sparkConf[?'spark.dynamicAllocation.enabled'].orValue('') == 'true' ? 0
      : 1 + int(spec.?executor.?instances.or(spec.?sparkConf[?'spark.executor.instances']).orValue(2))
    queue: spec.?batchSchedulerOptions.?queue.orValue('')

  - group: leaderworkerset.x-k8s.io
    kind: LeaderWorkerSet
    part_of:
      - DistributedInferenceWorkload.run.ai
      - DisaggregatedSet.disaggregatedset.x-k8s.io
      - DynamoComponentDeployment.nvidia.com
      - LLMInferenceService.serving.kserve.io
      - NIMService.apps.nvidia.com
      - *appwrapper
      - *runner
    expected_pods: spec.?replicas.orValue(1) * spec.?leaderWorkerTemplate.?size.orValue(1)

  - group: workload.codeflare.dev
    kind: AppWrapper
    part_of: [*runner]
    outcome: >-
      {'Succeeded': 'completed', 'Failed': 'failed'}[?status.?phase.orValue('')].orValue('')
    # Deletion overwrites the phase, but not the conditions. Unhealthy lingers into the next attempt, which begins with Resuming.
    early_outcome: >-
      conditions.?ResourcesDeployed.?reason.orValue('') == 'Succeeded' ? 'completed'
      : status.?phase.orValue('') in ['Running', 'Resetting', 'Terminating']
      && conditions.?Unhealthy.?reason.orValue('') in ['FailedComponent', 'FoundFailedPods'] ? 'failed' : ''
    suspended: >-
      spec.?suspend.orValue(false) || status.?phase.orValue('') in ['Suspending', 'Suspended']
    # It keeps its quota over a reset.
    start_time: conditions.?QuotaReserved.?lastTransitionTime.orValue('')
    expected_pods: >-
      status.?componentStatus.orValue([])
      .map(c, c.?podSets.orValue([]).map(set, set.?replicas.orValue(1)).sum()).sum()

  - group: run.ai
    kind: RunaiJob
    part_of: [TrainingWorkload.run.ai, InteractiveWorkload.run.ai, *runner]
    outcome: *complete_or_failed
    reason: *failed_reason
    suspended: *spec_suspend
    end_time: *completion_time
    expected_pods: *job_size

  - &runai
    group: run.ai
    kind: TrainingWorkload
    outcome: >-
      {'Completed': 'completed', 'Failed': 'failed'}[?status.?phase.orValue('')].orValue('')
    suspended: >-
      !spec.?active.?value.orValue(true) || status.?phase.orValue('') == 'Stopped'
  - {<<: *runai, kind: InteractiveWorkload}
  - {<<: *runai, kind: DistributedWorkload}
  - {<<: *runai, kind: InferenceWorkload}
  - {<<: *runai, kind: DistributedInferenceWorkload}

  # It wraps an object of any kind, and its size is that object's.
  - group: run.ai
    kind: WorkloadRunner
    # Failed is also the phase of a service that is unwell, and of an object whose state could not be read.
    outcome: >-
      status.?phase.orValue('') == 'Completed' ? 'completed'
      : status.?phase.orValue('') == 'Failed' && status.?resourcePhase.orValue('') != 'Unknown'
      && !(spec.?template.?kind.orValue('') in [
        'Deployment', 'StatefulSet', 'Service', 'LeaderWorkerSet', 'DisaggregatedSet', 'RayCluster', 'RayService', 'PodCliqueSet',
        'DynamoGraphDeployment', 'DynamoComponentDeployment', 'InferenceService', 'LLMInferenceService', 'NIMService'])
      ? 'failed' : ''
    suspended: status.?phase.orValue('') in ['Suspending', 'Suspended', 'Stopped']

  # It mirrors another workload and does not own it, so it is the job only of pods that name it as their owner.
  - group: run.ai
    kind: ExternalWorkload
    outcome: >-
      {'Completed': 'completed', 'Failed': 'failed'}[?status.?observedStatus.?phase.or(status.?phase).orValue('')].orValue('')
    reason: status.?observedStatus.?message.orValue('')
    suspended: status.?observedStatus.?phase.or(status.?phase).orValue('') in ['Stopping', 'Stopped']

  # Not VirtualMachine: each instance that it starts is a run of its own.
  - group: kubevirt.io
    kind: VirtualMachineInstance
    part_of: [*runner]
    # Stopping a machine deletes its instance, which then reaches a final phase that only says how the guest went down.
    outcome: >-
      has(metadata.deletionTimestamp) ? ''
      : {'Succeeded': 'completed', 'Failed': 'failed'}[?status.?phase.orValue('')].orValue('')
    reason: status.?reason.orValue('')
    end_time: >-
      status.?phaseTransitionTimestamps.orValue([]).filter(t, t.?phase.orValue('') in ['Succeeded', 'Failed'])
      [?0].?phaseTransitionTimestamp.orValue('')
    expected_pods: '1'
    helper_pods: [kubevirt.io=hotplug-disk]

  # Services have no outcome: their controllers go on trying, even in a state that they call failed.
  - {group: nvidia.com, kind: DynamoGraphDeployment, part_of: [*runner]}
  - {group: nvidia.com, kind: DynamoComponentDeployment, part_of: [DynamoGraphDeployment.nvidia.com, *runner]}
  - {group: disaggregatedset.x-k8s.io, kind: DisaggregatedSet, part_of: [DynamoGraphDeployment.nvidia.com, *runner]}
  - {group: apps.nvidia.com, kind: NIMService, part_of: [*runner]}

  - &grove
    group: grove.io
    kind: PodCliqueSet
    part_of: [DynamoGraphDeployment.nvidia.com, *runner]
    # A clique is in one scaling group at most, and each replica of that group has a copy of it.
    expected_pods: >-
      spec.?replicas.orValue(1) * spec.?template.?cliques.orValue([]).map(clique,
        clique.?spec.?replicas.orValue(1) * spec.template.?podCliqueScalingGroups.orValue([])
        .filter(g, clique.name in g.?cliqueNames.orValue([]))[?0].?replicas.orValue(1)).sum()
  # The same kind, as older releases of Grove name it.
  - {<<: *grove, kind: PodGangSet, part_of: [DynamoGraphDeployment.nvidia.com]}

  - &kserve
    group: serving.kserve.io
    kind: InferenceService
    part_of: [NIMService.apps.nvidia.com, *runner]
    suspended: metadata.?annotations[?'serving.kserve.io/stop'].orValue('').lowerAscii() == 'true'
  - {<<: *kserve, kind: LLMInferenceService, part_of: [*runner]}

  # Links connect pods to a job above them.
  - link: true
    group: apps
    kind: StatefulSet
    part_of: [LeaderWorkerSet.leaderworkerset.x-k8s.io, Pod, NIMService.apps.nvidia.com, *appwrapper, *runner]
    expected_pods: &replicas spec.?replicas.orValue(1)
  - {link: true, group: apps, kind: ReplicaSet, part_of: [Deployment.apps]}
  - link: true
    group: apps
    kind: Deployment
    part_of:
      - Revision.serving.knative.dev
      - InferenceWorkload.run.ai
      - DynamoComponentDeployment.nvidia.com
      - InferenceService.serving.kserve.io
      - LLMInferenceService.serving.kserve.io
      - NIMService.apps.nvidia.com
      - *appwrapper
      - *runner
    expected_pods: *replicas
  - {link: true, group: serving.knative.dev, kind: Revision, part_of: [Configuration.serving.knative.dev]}
  - {link: true, group: serving.knative.dev, kind: Configuration, part_of: [Service.serving.knative.dev]}
  - {link: true, group: serving.knative.dev, kind: Service, part_of: [InferenceWorkload.run.ai, InferenceService.serving.kserve.io, *runner]}
  - {link: true, group: grove.io, kind: PodCliqueScalingGroup, part_of: [PodCliqueSet.grove.io, PodGangSet.grove.io]}
  - link: true
    group: grove.io
    kind: PodClique
    part_of: [PodCliqueScalingGroup.grove.io, PodCliqueSet.grove.io, PodGangSet.grove.io]
