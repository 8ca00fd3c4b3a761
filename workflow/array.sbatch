#!/bin/bash
# One task for each sample of a sheet, and then the cohort's table:
#
#   samples=$(partcnv batch samples.tsv --check | tail -n +2 | wc -l)
#   job=$(sbatch --parsable --array=1-$samples workflow/array.sbatch samples.tsv results)
#   sbatch --dependency=afterany:$job --wrap 'partcnv collect results'
#
#SBATCH --job-name=partcnv
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=30
#SBATCH --output=partcnv-%A_%a.log

exec partcnv batch "$1" --out "$2" --task "$SLURM_ARRAY_TASK_ID" --threads "$SLURM_CPUS_PER_TASK" "${@:3}"
