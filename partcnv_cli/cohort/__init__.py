"""Many samples: the sheet that lists them, their runs, and the tables that sum them up."""

TABLE = "cohort.tsv"
MULTIQC_TABLE = "partcnv_mqc.json"
