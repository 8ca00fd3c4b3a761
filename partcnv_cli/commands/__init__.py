"""One thin module for each subcommand. Each imports its work only when it runs."""
