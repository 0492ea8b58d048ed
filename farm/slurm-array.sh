#!/bin/sh
# One shard of a print or a movie, as a task of a Slurm array. Give it the arguments of `infinity`:
#
#   job=$(sbatch --parsable --array=1-16 --gpus=1 farm/slurm-array.sh zoom spiral.toml --out spiral.mp4)
#   sbatch --dependency="afterany:$job" --wrap 'infinity assemble spiral.mp4'
#
# Every node must see the output's directory. A task that is preempted, or submitted again, resumes.
# INFINITY names the program if it is not on the path. To rerun some tasks, set SHARDS to the first array's size.
#
#SBATCH --job-name=infinity
#SBATCH --output=infinity-%A-%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
set -eu

exec "${INFINITY:-infinity}" "$@" \
    --shard "${SLURM_ARRAY_TASK_ID:?submit this with sbatch --array=1-N}/${SHARDS:-$SLURM_ARRAY_TASK_MAX}"
