"""What a run leaves behind: the folder, its tables, the summary and the report."""
