executor: slurm
jobs: 100
keep-going: true
# A second attempt asks for twice the memory and time.
retries: 1
# A shared file system can take this many seconds to show a node's files.
latency-wait: 60
# Where the cluster needs them:
# default-resources:
#   slurm_partition: short
#   slurm_account: my_lab
