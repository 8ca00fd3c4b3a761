"""What a run leaves behind: the folder, its tables, the summary and the report."""

# Raised when a file of the result folder changes in a way that would mislead an older reader.
SCHEMA_VERSION = 1
