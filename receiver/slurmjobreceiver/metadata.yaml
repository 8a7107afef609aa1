type: slurm_job
display_name: Slurm Job Receiver
description: Reports which nodes each Slurm job holds, by polling slurmrestd.

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [logs]

attributes:
  receiver:
    description: The id of the receiver.
    type: string
  result:
    description: Whether the poll gave a complete list of jobs, or why it did not.
    type: string
    enum: [ok, incomplete, unreachable, token_refused, controller_down, no_list, unknown_version, bad_answer]

telemetry:
  metrics:
    receiver_slurm_job_polls:
      enabled: true
      stability: alpha
      description: Polls of slurmrestd.
      unit: "{poll}"
      attributes: [receiver, result]
      sum:
        value_type: int
        monotonic: true

tests:
  config:
    # No such file exists, so the lifecycle test calls no server.
    endpoint: unix:testdata/none.sock
